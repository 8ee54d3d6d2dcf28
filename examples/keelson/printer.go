package main

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"

	"golang.org/x/term"

	"github.com/keelson-sdk/keelson/diff/render"
)

// A style is the parameter of an ANSI graphics sequence.
type style string

const (
	plain  style = ""
	faint  style = "2"
	red    style = "31"
	green  style = "32"
	yellow style = "33"
)

// printer is an output stream. All its methods but Write escape what they are
// given, so that no text from a file, an object or a server can drive the terminal.
type printer struct {
	w     io.Writer
	color bool

	mu sync.Mutex
	// err is the first failure to write.
	err error
}

// Write is for text that is safe already.
func (p *printer) Write(data []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	n, err := p.w.Write(data)
	if p.err == nil {
		p.err = err
	}
	return n, err
}

func (p *printer) print(text string) { fmt.Fprint(p, render.Escape(text)) }

func (p *printer) line(text string) { p.print(text + "\n") }

// labelled prints a line whose first word is styled.
func (p *printer) labelled(s style, label, text string) {
	fmt.Fprintln(p, p.paint(s, label), render.Escape(text))
}

func (p *printer) warn(text string) { p.labelled(yellow, "warning:", text) }

// quote sets off text that is not ours, such as a hook's log.
func (p *printer) quote(text string) {
	for line := range strings.Lines(text) {
		p.labelled(faint, "  |", strings.TrimRight(line, "\r\n"))
	}
}

func (p *printer) json(document any) error {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(document); err != nil {
		return err
	}
	p.print(text.String())
	return nil
}

func (p *printer) paint(s style, text string) string {
	if text = render.Escape(text); !p.color || s == plain {
		return text
	}
	return "\x1b[" + string(s) + "m" + text + "\x1b[0m"
}

func (p *printer) chooseColor(when string) {
	_, _, isTerminal := p.terminal()
	p.color = when == "always" || when == "auto" && isTerminal && os.Getenv("NO_COLOR") == ""
}

// terminal returns the size of the terminal that p writes to, if it is one that takes escapes.
func (p *printer) terminal() (width, height int, ok bool) {
	file, ok := p.w.(*os.File)
	if !ok || os.Getenv("TERM") == "dumb" || !term.IsTerminal(int(file.Fd())) {
		return 0, 0, false
	}
	width, height, err := term.GetSize(int(file.Fd()))
	if err != nil || width == 0 || height == 0 {
		return 80, 24, true
	}
	return width, height, true
}
