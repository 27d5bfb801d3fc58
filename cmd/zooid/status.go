package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/zooid/zooid/client"
)

// maxWordAnswer is far more than srvr says.
const maxWordAnswer = 64 << 10

// What status shows in place of a role.
const (
	notAsked   = "not asked"
	noAnswer   = "no answer"
	notServing = "not serving"
)

func statusCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "status",
		Short: "Show each member's role and lag",
		Long: `Show each member's role, and by how many transactions it lags behind the leader.

It asks the servers of --server, and the members whose client address is in
/zookeeper/config. It fails if one that it asks does not serve.`,
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	conn, out := connectionFlags(cmd), outputFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		addrs, err := conn.addrs()
		if err != nil {
			return err
		}
		if _, err := conn.options(); err != nil { // or each row would tell of it
			return err
		}
		rows, unread := conn.survey(cmd.Context(), slices.Compact(slices.Sorted(slices.Values(addrs))))
		if err := out.print(rows, rows.write); err != nil {
			return err
		}
		return errors.Join(rows.verdict(), unread)
	}
	return cmd
}

type statusRow struct {
	ID          *int   `json:"id"`
	Addr        string `json:"address,omitempty"`
	Role        string `json:"role"`
	Zxid        *hexID `json:"zxid"`
	Lag         *int64 `json:"lag"`
	Connections *int64 `json:"connections"`
	Note        string `json:"note,omitempty"`
}

func (r *statusRow) serves() bool { return r.Zxid != nil }

type statusTable []*statusRow

// survey returns an error too if the table may lack members.
func (c *connection) survey(ctx context.Context, addrs []string) (rows statusTable, unread error) {
	lists, errs := make([]memberList, len(addrs)), make([]error, len(addrs))
	var asking sync.WaitGroup
	for i, addr := range addrs {
		row := &statusRow{Addr: addr}
		rows = append(rows, row)
		asking.Go(func() {
			if c.ask(ctx, row); !row.serves() {
				errs[i] = errors.New("no server that was named serves")
				return
			}
			errs[i] = c.only(addr).run(ctx, nil, func(ctx context.Context, c *client.Client, _ []string) (err error) {
				row.ID = new(int(uint64(c.SessionID()) >> 56)) // srvr does not tell, but a session's id does
				lists[i], err = readMembers(ctx, c)
				return err
			})
		})
	}
	asking.Wait()
	if !slices.Contains(errs, nil) {
		unread = fmt.Errorf("the members are unknown: %w", errs[max(slices.IndexFunc(rows, (*statusRow).serves), 0)])
	}
	rows = rows.with(slices.MaxFunc(lists, func(a, b memberList) int {
		return cmp.Or(cmp.Compare(a.Version, b.Version), cmp.Compare(len(a.Members), len(b.Members)))
	}).Members)
	// Zxids compare only if they are taken together, so the first are taken again.
	for _, row := range rows {
		if row.serves() || row.Role == "" {
			asking.Go(func() { c.ask(ctx, row) })
		}
	}
	asking.Wait()
	rows.measureLag()
	return rows, unread
}

// with adds a row for each member that has none, and puts the members first.
func (t statusTable) with(members []listedMember) (all statusTable) {
	for _, m := range members {
		row := &statusRow{Addr: m.Client}
		if i := slices.IndexFunc(t, func(r *statusRow) bool {
			return r.ID != nil && *r.ID == m.ID || r.ID == nil && r.Addr == m.Client
		}); i >= 0 {
			row = t[i]
			t = slices.Delete(t, i, i+1)
		} else if m.Client == "" {
			row.Role, row.Note = notAsked, "its client address is not in /zookeeper/config, and no server of --server answered as it"
		}
		row.ID, all = &m.ID, append(all, row)
	}
	return append(all, t...)
}

// ask fills a row in from the server's answer to srvr.
func (c *connection) ask(ctx context.Context, row *statusRow) {
	*row = statusRow{ID: row.ID, Addr: row.Addr, Role: noAnswer}
	answer, err := c.sayWord(ctx, row.Addr, "srvr")
	fields := map[string]string{}
	for line := range strings.Lines(answer) {
		key, value, _ := strings.Cut(line, ":")
		fields[key] = strings.TrimSpace(value)
	}
	switch zxid, zxidErr := strconv.ParseUint(fields["Zxid"], 0, 64); {
	case zxidErr == nil && fields["Mode"] != "":
		connections, _ := strconv.ParseInt(fields["Connections"], 10, 64)
		row.Role, row.Zxid, row.Connections = fields["Mode"], new(hexID(zxid)), &connections
	case strings.Contains(answer, "not currently serving"):
		row.Role, row.Note = notServing, "it is starting, or has no quorum"
	case err != nil:
		row.Note = err.Error()
	case answer == "":
		row.Note = "it hung up, as one does that is full or expects TLS"
	default:
		row.Note = fmt.Sprintf("it said %.80q", answer)
	}
}

func (c *connection) sayWord(ctx context.Context, addr, word string) (string, error) {
	deadline := time.Now().Add(c.timeout)
	conn, err := c.dialRaw(ctx, addr)
	if err != nil {
		return "", err
	}
	defer conn.Close()
	if err := conn.SetDeadline(deadline); err != nil {
		return "", err
	}
	if _, err := io.WriteString(conn, word); err != nil {
		return "", err
	}
	answer, err := io.ReadAll(io.LimitReader(conn, maxWordAnswer))
	return string(answer), err
}

// measureLag leaves out a member in another epoch, whose counter does not compare.
func (t statusTable) measureLag() {
	var newest hexID
	for _, row := range t {
		if row.Role == "leader" || row.Role == "standalone" {
			newest = max(newest, *row.Zxid)
		}
	}
	for _, row := range t {
		if newest != 0 && row.serves() && *row.Zxid>>32 == newest>>32 {
			row.Lag = new(int64(max(newest-*row.Zxid, 0)))
		}
	}
}

func (t statusTable) verdict() error {
	asked, failing := 0, 0
	for _, row := range t {
		if row.Role != notAsked {
			asked++
		}
		if row.Role == noAnswer || row.Role == notServing || row.Role == "read-only" {
			failing++
		}
	}
	switch failing {
	case 0:
		return nil
	case asked:
		return withStatus(exitUnreachable, errors.New("no server is serving"))
	}
	return fmt.Errorf("not serving: %d of the %d servers that were asked", failing, asked)
}

func (t statusTable) write(w io.Writer) {
	fmt.Fprintln(w, "ID\tADDRESS\tROLE\tZXID\tLAG\tCONNECTIONS")
	for _, r := range t {
		fmt.Fprintf(w, "%s\t%s\t%s\t%s\t%s\t%s\n",
			numberCell(r.ID), tableCell(r.Addr), tableCell(r.Role), numberCell(r.Zxid), numberCell(r.Lag), numberCell(r.Connections))
	}
	for _, r := range t {
		if r.Note != "" {
			fmt.Fprintf(w, "%s: %s: %s\n", printable(cmp.Or(r.Addr, "member "+numberCell(r.ID))), r.Role, printable(r.Note))
		}
	}
}

func numberCell[N ~int | ~int64](n *N) string {
	if n == nil {
		return tableCell("")
	}
	return fmt.Sprint(*n)
}
