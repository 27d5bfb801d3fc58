package main

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/zooid/zooid/embed"
)

// serviceUser is the user and group id of the node in these tests.
const serviceUser = 54321

// A machine is a directory that any user can enter. It holds the command, a backup with the
// znode /kept, and the mount point vol.
type machine struct {
	*testing.T
	home string
}

// newMachine skips the test where file systems cannot be mounted.
func newMachine(t *testing.T) machine {
	home, err := os.MkdirTemp("", "zooid-volumes-")
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, os.Remove(home)) })
	if err := syscall.Mount("tmpfs", home, "tmpfs", 0, "mode=755"); err != nil {
		t.Skipf("mounting requires root: %v", err)
	}
	t.Cleanup(func() { require.NoError(t, syscall.Unmount(home, syscall.MNT_DETACH)) })
	m := machine{t, home}

	node, err := embed.Start(embed.Config{Dir: t.TempDir()})
	require.NoError(t, err)
	defer node.Close()
	c, err := node.Connect(t.Context())
	require.NoError(t, err)
	_, err = c.Create(t.Context(), "/kept", make([]byte, 256<<10))
	require.NoError(t, err)
	var backup bytes.Buffer
	require.NoError(t, node.Backup(t.Context(), &backup))
	require.NoError(t, os.WriteFile(m.path("backup"), backup.Bytes(), 0o644))

	program, err := os.ReadFile(self(t))
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(m.path("zooid"), program, 0o755))
	require.NoError(t, os.Mkdir(m.path("vol"), 0o755))
	return m
}

func (m machine) path(name string) string { return filepath.Join(m.home, name) }

// mountVolume mounts a volume that the service's user owns, with a lost+found that only root can read.
func (m machine) mountVolume(name, size string) {
	require.NoError(m, os.MkdirAll(m.path(name), 0o755))
	require.NoError(m, syscall.Mount("tmpfs", m.path(name), "tmpfs", 0, "mode=750,size="+size))
	require.NoError(m, os.Chown(m.path(name), serviceUser, serviceUser))
	require.NoError(m, os.Mkdir(m.path(name+"/lost+found"), 0o700))
}

func (m machine) command(user uint32, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(bounded(m.T), m.path("zooid"), args...)
	cmd.Dir = m.home
	cmd.Env = commandEnv()
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: user, Gid: user}}
	return cmd
}

func (m machine) must(user uint32, args ...string) {
	out, err := m.command(user, args...).CombinedOutput()
	require.NoError(m, err, "%v: %s", args, out)
}

// requireServes starts a node on dir as the service's user, and reads /kept from it.
func (m machine) requireServes(dir string) {
	addr := holdPort(m.T)
	zooCfg := m.path(filepath.Join(dir, "zoo.cfg"))
	settings := "dataDir=" + dir + "\nserver.1=" + holdPort(m.T) + ":3888;" + addr
	require.NoError(m, os.WriteFile(zooCfg, []byte(settings), 0o644))
	require.NoError(m, os.WriteFile(m.path(filepath.Join(dir, "myid")), []byte("1"), 0o644))
	node := m.command(serviceUser, "serve", zooCfg)
	node.Stderr = m.Output()
	require.NoError(m, node.Start())
	defer func() {
		require.NoError(m, node.Process.Signal(syscall.SIGTERM))
		require.NoError(m, node.Wait())
	}()
	m.must(serviceUser, "stat", "--server", addr, "/kept")
}

func TestRootRestoresAndRescuesOnTheServicesOnlyVolume(t *testing.T) {
	m := newMachine(t)
	m.mountVolume("vol", "256m")
	m.must(0, "restore", "backup", "vol")
	info, err := os.Stat(m.path("vol"))
	require.NoError(t, err)
	require.EqualValues(t, 0o750, info.Mode().Perm())
	require.DirExists(t, m.path("vol/lost+found"))
	m.requireServes("vol")

	m.must(0, "rescue", "vol", "vol/rescued/data")
	m.requireServes("vol/rescued/data")
}

func TestServiceRestoresIntoABindMountUnderAReadOnlyParent(t *testing.T) {
	m := newMachine(t)
	m.mountVolume("elsewhere", "256m")
	require.NoError(t, syscall.Mount(m.path("elsewhere"), m.path("vol"), "", syscall.MS_BIND, ""))
	require.NoError(t, syscall.Mount("", m.home, "", syscall.MS_REMOUNT|syscall.MS_BIND|syscall.MS_RDONLY, ""))
	m.must(serviceUser, "restore", "backup", "vol")
	m.requireServes("vol")
}

func TestServiceRestoresUnderAParentThatItCannotReadOrWrite(t *testing.T) {
	m := newMachine(t)
	require.NoError(t, os.Chown(m.path("vol"), serviceUser, serviceUser))
	require.NoError(t, os.Chmod(m.home, 0o711))
	m.must(serviceUser, "restore", "backup", "vol")
	m.requireServes("vol")
}

func TestRestoreThatFillsTheVolumeLeavesItAsItWas(t *testing.T) {
	m := newMachine(t)
	m.mountVolume("vol", "64k")
	out, err := m.command(serviceUser, "restore", "backup", "vol").CombinedOutput()
	require.Error(t, err)
	require.Contains(t, string(out), "no space left")
	entries, err := os.ReadDir(m.path("vol"))
	require.NoError(t, err)
	require.Len(t, entries, 1)
}
