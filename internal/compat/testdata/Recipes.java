import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.util.List;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.TimeUnit;
import java.util.stream.Collectors;
import org.apache.curator.framework.CuratorFramework;
import org.apache.curator.framework.CuratorFrameworkFactory;
import org.apache.curator.framework.recipes.cache.CuratorCache;
import org.apache.curator.framework.recipes.leader.LeaderLatch;
import org.apache.curator.framework.recipes.locks.InterProcessMutex;
import org.apache.curator.framework.state.ConnectionState;
import org.apache.curator.retry.RetryNTimes;
import org.apache.zookeeper.CreateMode;

/**
 * Runs Curator's recipes through the death of the leader: Recipes STAY_ADDR MOVE_ADDR TIMEOUT_MS.
 * The client at STAY_ADDR is on a server that survives, and the other is on the leader.
 */
public class Recipes {
    static final int TIMEOUT_SECONDS = 30;

    public static void main(String[] args) {
        try {
            int timeout = Integer.parseInt(args[2]);
            // Without retries, every error that the stayer gets fails the run.
            run(new Member("stayer", args[0], timeout, 0), new Member("mover", args[1], timeout, 100));
            System.out.println("all checks passed");
            System.exit(0);
        } catch (Throwable e) {
            e.printStackTrace();
            System.exit(1);
        }
    }

    static void run(Member stayer, Member mover) throws Exception {
        InterProcessMutex held = new InterProcessMutex(mover.client, "/locks/one");
        InterProcessMutex wanted = new InterProcessMutex(stayer.client, "/locks/one");
        check(held.acquire(TIMEOUT_SECONDS, TimeUnit.SECONDS), "a free lock is granted");
        LeaderLatch first = new LeaderLatch(stayer.client, "/latch");
        LeaderLatch second = new LeaderLatch(mover.client, "/latch");
        first.start();
        await(first::hasLeadership, "the only candidate leads");
        second.start();
        await(() -> first.getParticipants().size() == 2, "the second candidate joins");
        CuratorCache cache = CuratorCache.build(mover.client, "/log");
        cache.start();
        stayer.writer.start();
        mover.writer.start();
        await(() -> !stayer.written.isEmpty() && !mover.written.isEmpty(), "both clients write");

        System.out.println("ready for the kill");
        check(new BufferedReader(new InputStreamReader(System.in)).readLine() != null, "the test says to continue");

        stayer.stopWriting();
        mover.stopWriting();
        check(stayer.states.equals(List.of(ConnectionState.CONNECTED)), "the stayer notices nothing: " + stayer.states);
        check(mover.states.equals(List.of(ConnectionState.CONNECTED, ConnectionState.SUSPENDED, ConnectionState.RECONNECTED)),
                "the mover resumes: " + mover.states);
        for (Member member : List.of(stayer, mover)) {
            check(member.failure == null, member.name + " writes without an error: " + member.failure);
            check(member.session == member.sessionId(), member.name + " keeps its session");
            check(member.client.checkExists().forPath("/members/" + member.name).getEphemeralOwner() == member.session,
                    member.name + " keeps its ephemeral");
            Set<String> stored = member.client.getChildren().forPath("/log").stream()
                    .map(name -> "/log/" + name).collect(Collectors.toSet());
            check(stored.containsAll(member.written), member.name + " loses no acknowledged write");
            await(() -> member.written.stream().allMatch(path -> cache.get(path).isPresent()), "the cache has every write");
        }

        check(!wanted.acquire(100, TimeUnit.MILLISECONDS), "the lock is still held");
        held.release();
        check(wanted.acquire(TIMEOUT_SECONDS, TimeUnit.SECONDS), "the lock goes to the waiting client");
        check(first.hasLeadership() && !second.hasLeadership(), "the first candidate still leads, alone");
        first.close();
        await(second::hasLeadership, "the second candidate takes over");
        stayer.client.delete().forPath("/members/stayer");
        mover.client.close();
        await(() -> stayer.client.checkExists().forPath("/members") == null, "an empty container is deleted");
    }

    static class Member {
        final String name;
        final CuratorFramework client;
        final long session;
        final List<ConnectionState> states = new CopyOnWriteArrayList<>();
        final List<String> written = new CopyOnWriteArrayList<>();
        final Thread writer = new Thread(this::write);
        volatile boolean stopped;
        volatile Exception failure;

        Member(String name, String addr, int timeout, int retries) throws Exception {
            this.name = name;
            // Tracking the ensemble would replace addr with the servers' own addresses.
            client = CuratorFrameworkFactory.builder().connectString(addr).ensembleTracker(false)
                    .sessionTimeoutMs(timeout).connectionTimeoutMs(timeout).retryPolicy(new RetryNTimes(retries, 100)).build();
            client.getConnectionStateListenable().addListener((ignored, state) -> states.add(state));
            client.start();
            check(client.blockUntilConnected(TIMEOUT_SECONDS, TimeUnit.SECONDS), name + " connects");
            session = sessionId();
            client.create().creatingParentContainersIfNeeded().withMode(CreateMode.EPHEMERAL).forPath("/members/" + name);
        }

        long sessionId() throws Exception {
            return client.getZookeeperClient().getZooKeeper().getSessionId();
        }

        void write() {
            final int most = 3000; // keeps the list of children well within a reply
            try {
                while (!stopped && written.size() < most) {
                    written.add(client.create().creatingParentsIfNeeded()
                            .withMode(CreateMode.PERSISTENT_SEQUENTIAL).forPath("/log/" + name));
                }
            } catch (Exception e) {
                failure = e;
            }
        }

        void stopWriting() throws InterruptedException {
            stopped = true;
            writer.join();
        }
    }

    static void check(boolean holds, String description) {
        if (!holds) {
            throw new AssertionError("not true: " + description);
        }
    }

    static void await(Callable<Boolean> condition, String description) throws Exception {
        long start = System.nanoTime();
        while (!condition.call()) {
            check(System.nanoTime() - start < TimeUnit.SECONDS.toNanos(TIMEOUT_SECONDS), description);
            Thread.sleep(10);
        }
    }
}
