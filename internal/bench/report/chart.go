package report

import (
	"fmt"
	"html"
	"math"

	"github.com/zooid/zooid/internal/bench/harness"
)

// The chart's layout, in pixels.
const (
	width, plotLeft, plotRight = 900, 350, 740
	top, rowHeight             = 56, 22
)

// The chart's colours. It draws its own background, because an image cannot know the colour of the page around it.
const paper, ink, grid, blue, orange = "#f6f8fa", "#1f2328", "#d0d7de", "#54aeff", "#f0883e"

// Chart draws an SVG bar chart. Each bar is the subject's lead over the best of the peers that the row's target
// names.
func Chart(results []harness.Result) []byte {
	all := sections(results)
	low, high := decades(all)
	x := func(lead float64) float64 { return plotLeft + (plotRight-plotLeft)*(math.Log10(lead)-low)/(high-low) }

	var back, front canvas
	y := float64(top)
	for _, s := range all {
		front.text(12, y+rowHeight/2, `font-weight="bold"`, s.title)
		y += rowHeight
		for _, r := range s.rows {
			peers := r.targetPeers()
			if len(peers) == 0 {
				continue
			}
			lead := r.lead(peers[0])
			middle := y + rowHeight/2
			colour := blue
			if r.verdict() == missed {
				colour = orange
			}
			front.text(plotLeft-10, middle, `text-anchor="end"`, r.label())
			front.rect(min(x(1), x(lead)), middle-6, math.Abs(x(lead)-x(1)), 12, colour)
			if t, found := r.target(); found {
				front.rect(x(r.needed(t, peers[0]))-1.5, middle-9, 3, 18, ink)
			}
			front.text(plotRight+12, middle, "", r.leadInWords(peers[0]))
			y += rowHeight
		}
	}
	back.rect(0, 0, width, y+32, paper)
	back.text(12, 18, `font-weight="bold" font-size="14"`, Subject+"'s lead over the best peer that does the same work")
	back.text(12, 38, "", "The scale is logarithmic. A black mark is the target, and an orange bar misses it.")
	for power := low; power <= high; power++ {
		lead := math.Pow(10, power)
		back.rect(x(lead)-0.5, top, 1, y-top+4, grid)
		back.text(x(lead), y+16, `text-anchor="middle"`, fmt.Sprintf("%gx", lead))
	}
	front.rect(x(1)-0.5, top, 1, y-top+4, ink)
	return fmt.Appendf(nil, `<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%g" viewBox="0 0 %[1]d %[2]g" `+
		`font-family="sans-serif" font-size="12" fill="%s">`+"\n%s%s</svg>\n", width, y+32, ink, back, front)
}

// decades returns the range of the logarithmic axis, as exponents of ten. The range includes 1, 10, and every lead
// and target.
func decades(all []section) (low, high float64) {
	least, most := 1.0, 10.0
	for _, s := range all {
		for _, r := range s.rows {
			peers := r.targetPeers()
			if len(peers) == 0 {
				continue
			}
			lead := r.lead(peers[0])
			needed := 1.0
			if t, found := r.target(); found {
				needed = r.needed(t, peers[0])
			}
			least, most = min(least, lead, needed), max(most, lead, needed)
		}
	}
	return math.Floor(math.Log10(least)), math.Ceil(math.Log10(most))
}

// A canvas accumulates SVG elements.
type canvas []byte

func (c *canvas) rect(x, y, w, h float64, colour string) {
	*c = fmt.Appendf(*c, `<rect x="%.1f" y="%.1f" width="%.1f" height="%.1f" fill="%s"/>`+"\n", x, y, w, h, colour)
}

func (c *canvas) text(x, middle float64, attributes, text string) {
	*c = fmt.Appendf(*c, `<text x="%.1f" y="%.1f" %s>%s</text>`+"\n", x, middle+4, attributes, html.EscapeString(text))
}
