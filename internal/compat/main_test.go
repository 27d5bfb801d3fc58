package compat

import (
	"context"
	"crypto/sha1"
	"encoding/base64"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/zooid/zooid/internal/compat/ensemble"
)

const (
	root   = "../.."
	python = "/usr/bin/python3" // the system's Python, which can import Debian's modules

	// shortLivedJVM holds flags that suit a JVM which runs for only seconds.
	shortLivedJVM = "-Xmx512m -XX:+UseSerialGC -XX:TieredStopAtLevel=1"

	// waitTimeout bounds each wait for something that must happen.
	waitTimeout = time.Minute
)

// zooid is set once, before any test runs.
var zooid ensemble.Command

func TestMain(m *testing.M) {
	log.SetFlags(0)
	if err := prepareAndRun(m); err != nil {
		log.Fatal(err)
	}
}

func prepareAndRun(m *testing.M) (err error) {
	list, err := os.ReadFile("packages.txt")
	if err != nil {
		return err
	}
	packages := strings.Fields(string(list))
	query := exec.Command("dpkg-query", append([]string{"--status"}, packages...)...)
	query.Stderr = os.Stderr
	if err := query.Run(); err != nil {
		return fmt.Errorf("these checks need Debian's packages (%w):\n\tapt-get install --no-install-recommends %s",
			err, strings.Join(packages, " "))
	}

	bin, err := os.MkdirTemp("", "zooid-compat-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(bin)) }()
	zooid, err = ensemble.BuildZooid(context.Background(), root, bin)
	if err != nil {
		return err
	}
	m.Run()
	return nil
}

// start runs servers until the test ends, and shows their logs if it fails.
func start(t *testing.T, cfg ensemble.Config) *ensemble.Ensemble {
	t.Helper()
	cfg.Dir = t.TempDir()
	e, err := ensemble.Start(context.Background(), cfg)
	require.NoError(t, err)
	t.Cleanup(func() {
		e.Stop()
		if t.Failed() {
			t.Log(e.Logs())
		}
	})
	return e
}

// suiteSettings returns the zoo.cfg lines that zkdiff and the client tests need, followed by more.
func suiteSettings(more ...string) []string {
	hash := sha1.Sum([]byte("root:secret"))
	return append([]string{
		"DigestAuthenticationProvider.superDigest=root:" + base64.StdEncoding.EncodeToString(hash[:]),
		"extendedTypesEnabled=true",
		"maxSessionTimeout=600000",
	}, more...)
}

// run requires that the command succeeds, and returns its output.
func run(t *testing.T, cmd *exec.Cmd) string {
	t.Helper()
	out, err := cmd.CombinedOutput()
	require.NoError(t, err, "%v printed:\n%s", cmd, out)
	return string(out)
}

func lastLine(text string) string {
	text = strings.TrimSpace(text)
	return text[strings.LastIndex(text, "\n")+1:]
}
