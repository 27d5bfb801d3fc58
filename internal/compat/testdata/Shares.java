import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import org.apache.curator.framework.CuratorFramework;
import org.apache.curator.framework.CuratorFrameworkFactory;
import org.apache.curator.framework.recipes.leader.LeaderLatch;
import org.apache.curator.framework.recipes.locks.InterProcessLock;
import org.apache.curator.framework.recipes.locks.InterProcessMutex;
import org.apache.curator.framework.recipes.locks.InterProcessReadWriteLock;
import org.apache.curator.framework.recipes.locks.InterProcessSemaphoreMutex;
import org.apache.curator.retry.RetryOneTime;

/** Reads one command per line, applies it to one of Curator's locks or to a leader latch, and prints the result. */
public class Shares {
    public static void main(String[] args) throws Exception {
        try (CuratorFramework curator = CuratorFrameworkFactory.newClient(args[0], new RetryOneTime(100))) {
            curator.start();
            InterProcessReadWriteLock shared = new InterProcessReadWriteLock(curator, "/shared");
            Map<String, InterProcessLock> locks = Map.of(
                "mutex", new InterProcessMutex(curator, "/mutex"),
                "read", shared.readLock(),
                "write", shared.writeLock(),
                "semaphore", new InterProcessSemaphoreMutex(curator, "/semaphore"));
            LeaderLatch latch = new LeaderLatch(curator, "/election", "java");
            BufferedReader in = new BufferedReader(new InputStreamReader(System.in));
            for (String line; (line = in.readLine()) != null; ) {
                String[] words = line.split(" ");
                InterProcessLock lock = locks.get(words[words.length - 1]);
                Object answer = "done";
                switch (words[0]) {
                    case "try" -> answer = lock.acquire(300, TimeUnit.MILLISECONDS);
                    case "take" -> lock.acquire();
                    case "release" -> lock.release();
                    case "join" -> latch.start();
                    case "leads?" -> answer = latch.await(300, TimeUnit.MILLISECONDS);
                    case "who?" -> answer = latch.getLeader().getId();
                    case "await-lead" -> latch.await();
                    case "leave" -> latch.close();
                    default -> throw new IllegalArgumentException(line);
                }
                System.out.println(line + ": " + answer);
            }
        }
    }
}
