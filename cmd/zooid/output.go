package main

import (
	"encoding/base64"
	"encoding/json"
	"io"
	"os"
	"strconv"
	"strings"
	"text/tabwriter"
	"unicode/utf8"

	"github.com/spf13/cobra"
	"golang.org/x/term"
)

// An output is a command's standard output, as text or as JSON.
type output struct {
	cmd  *cobra.Command
	json bool
}

func outputFlags(cmd *cobra.Command) *output {
	o := &output{cmd: cmd}
	cmd.Flags().BoolVar(&o.json, "json", false, "print JSON, one value to a line")
	return o
}

// print prints value as a line of JSON, or else what text writes, with its tabs
// aligned as columns. text need not check for errors.
func (o *output) print(value any, text func(w io.Writer)) error {
	if o.json {
		return json.NewEncoder(o.cmd.OutOrStdout()).Encode(value)
	}
	var aligned strings.Builder
	table := tabwriter.NewWriter(&aligned, 0, 0, 2, ' ', 0)
	text(table)
	_ = table.Flush() // a Builder takes everything
	_, err := io.WriteString(o.cmd.OutOrStdout(), aligned.String())
	return err
}

func isTerminal(w io.Writer) bool {
	file, ok := w.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// printable escapes whatever a terminal would not show as text, but for the
// characters in keep.
func printable(text string, keep ...rune) string {
	var shown strings.Builder
	for text != "" {
		r, size := utf8.DecodeRuneInString(text)
		if strconv.IsGraphic(r) && utf8.ValidString(text[:size]) || strings.ContainsRune(string(keep), r) {
			shown.WriteString(text[:size])
		} else {
			shown.WriteString(strings.Trim(strconv.Quote(text[:size]), `"`))
		}
		text = text[size:]
	}
	return shown.String()
}

// jsonData is a znode's data in JSON: text as it is, other bytes in base64, or null.
type jsonData struct {
	Data     *string `json:"data"`
	Encoding string  `json:"encoding,omitempty"`
}

func newJSONData(data []byte) jsonData {
	switch {
	case data == nil:
		return jsonData{}
	case utf8.Valid(data):
		return jsonData{Data: new(string(data))}
	}
	return jsonData{new(base64.StdEncoding.EncodeToString(data)), "base64"}
}
