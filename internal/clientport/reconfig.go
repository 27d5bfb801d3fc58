package clientport

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/zooid/zooid/internal/jute"
	"github.com/zooid/zooid/internal/serverline"
	"github.com/zooid/zooid/internal/wire"
	"github.com/zooid/zooid/tree"
)

// screenReconfig makes the checks that come before that of the permission.
func (s *Server) screenReconfig(body *jute.Reader) error {
	joining, leaving, members, version := body.Text(), body.Text(), body.Text(), body.Long()
	switch {
	case body.Err() != nil:
		return body.Err()
	case !s.Reconfig:
		return wire.ReconfigDisabled
	case s.Standalone:
		return errors.ErrUnsupported
	case version != -1 && version != serverline.FirstVersion:
		return tree.ErrBadVersion
	case strings.TrimSpace(joining+leaving+members) == "":
		return fmt.Errorf("%w: a reconfig must change something", tree.ErrBadArguments)
	}
	ids := items(leaving)
	for _, line := range items(joining + "," + members) {
		// ZooKeeper's ids may be any number, so their range is no matter of form.
		key, value, _ := strings.Cut(line, "=")
		if _, err := serverline.Parse("server.1", value); err != nil {
			return fmt.Errorf("%w: %w", tree.ErrBadArguments, err)
		}
		ids = append(ids, strings.TrimPrefix(key, "server."))
	}
	for _, id := range ids {
		if _, err := strconv.ParseInt(id, 10, 64); err != nil {
			return fmt.Errorf("%w: %w", tree.ErrBadArguments, err)
		}
	}
	return nil
}

func items(list string) []string {
	return strings.FieldsFunc(list, func(r rune) bool { return r == ',' || r == ' ' || r == '\n' })
}
