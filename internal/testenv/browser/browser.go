// Package browser drives headless Chromium for tests and benchmarks.
package browser

import (
	"context"
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/infersweep/infersweep/internal/testenv"
)

// patience only keeps a broken test from hanging.
const patience = 2 * time.Minute

// Page is a browser's one tab.
type Page struct {
	t   testing.TB
	ctx context.Context

	mu       sync.Mutex
	home     string
	problems []string
}

// Start starts a browser. A console error, or a request outside the visited address, fails the test.
func Start(t testing.TB) *Page {
	options := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(testenv.Program(t, "chromium")), chromedp.WindowSize(1280, 900), chromedp.WSURLReadTimeout(patience),
		chromedp.DisableGPU, chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0))
	allocator, stop := chromedp.NewExecAllocator(context.Background(), options...)
	// A newer browser sends events that the library cannot decode, and none that we need.
	ctx, closeTab := chromedp.NewContext(allocator, chromedp.WithErrorf(func(string, ...any) {}))
	p := &Page{t: t, ctx: ctx}
	t.Cleanup(func() {
		closeTab()
		stop()
		p.mu.Lock()
		defer p.mu.Unlock()
		assert.Empty(t, p.problems, "console errors and outside requests")
	})
	chromedp.ListenTarget(ctx, p.watch)
	require.NoError(t, chromedp.Run(ctx))
	return p
}

func (p *Page) watch(event any) {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch e := event.(type) {
	case *runtime.EventExceptionThrown:
		p.problems = append(p.problems, e.ExceptionDetails.Error())
	case *runtime.EventConsoleAPICalled:
		if e.Type == runtime.APITypeError {
			p.problems = append(p.problems, "console.error was called")
		}
	case *log.EventEntryAdded:
		if e.Entry.Level == log.LevelError {
			p.problems = append(p.problems, e.Entry.Text)
		}
	case *network.EventRequestWillBeSent:
		if url := e.Request.URL; !strings.HasPrefix(url, p.home) && !strings.HasPrefix(url, "data:") {
			p.problems = append(p.problems, "request for "+url)
		}
	}
}

func (p *Page) do(actions ...chromedp.Action) {
	p.t.Helper()
	ctx, cancel := context.WithTimeout(p.ctx, patience)
	defer cancel()
	require.NoError(p.t, chromedp.Run(ctx, actions...))
}

// Visit loads an address.
func (p *Page) Visit(url string) {
	p.mu.Lock()
	p.home = url
	p.mu.Unlock()
	p.do(chromedp.Navigate(url))
}

// Eval returns the value of a JavaScript expression.
func Eval[T any](p *Page, format string, args ...any) (value T) {
	p.t.Helper()
	p.do(chromedp.Evaluate(fmt.Sprintf(format, args...), &value))
	return value
}

// Await waits for a JavaScript expression to hold.
func (p *Page) Await(format string, args ...any) {
	p.t.Helper()
	condition := fmt.Sprintf(format, args...)
	for deadline := time.Now().Add(patience); !Eval[bool](p, "Boolean(%s)", condition); time.Sleep(25 * time.Millisecond) {
		require.True(p.t, time.Now().Before(deadline), "gave up waiting for %s", condition)
	}
}

// AwaitText waits until the first element that matches holds some text.
func (p *Page) AwaitText(selector, text string) {
	p.t.Helper()
	p.Await("document.querySelector(%q)?.textContent.includes(%q)", selector, text)
}

// Texts returns the text of each element that matches.
func (p *Page) Texts(selector string) []string {
	return Eval[[]string](p, "[...document.querySelectorAll(%q)].map(node => node.textContent)", selector)
}

// Click clicks an element.
func (p *Page) Click(selector string) {
	Eval[bool](p, "document.querySelector(%q).click(), true", selector)
}

// Type presses keys in a field.
func (p *Page) Type(selector, keys string) { p.do(chromedp.SendKeys(selector, keys, chromedp.ByQuery)) }

// Choose picks a menu's option.
func (p *Page) Choose(selector, value string) {
	Eval[bool](p, "Object.assign(document.querySelector(%q), {value: %q}).dispatchEvent(new Event('change'))", selector, value)
}

// Chart brings a chart into view, waits until it is drawn, and returns an expression for it.
func (p *Page) Chart(selector string) string {
	p.t.Helper()
	p.Await("(document.querySelector(%[1]q)?.scrollIntoView({block: 'center'}), document.querySelector(%[1]q + ' canvas'))", selector)
	return fmt.Sprintf("echarts.getInstanceByDom(document.querySelector(%q))", selector)
}

// Hover moves the mouse to a place on a chart, given in the chart's own units.
func (p *Page) Hover(selector string, x, y float64) {
	at := Eval[[2]float64](p, `(chart => {
		const [x, y] = chart.convertToPixel("grid", [%g, %g]), box = chart.getDom().getBoundingClientRect();
		return [box.left + x, box.top + y];
	})(%s)`, x, y, p.Chart(selector))
	p.do(chromedp.MouseEvent("mouseMoved", at[0], at[1]))
}

// Resize sets the size of the window.
func (p *Page) Resize(width, height int64) { p.do(chromedp.EmulateViewport(width, height)) }
