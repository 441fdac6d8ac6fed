//go:build console

package web_test

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

type browser struct {
	t   *testing.T
	ctx context.Context
}

// newBrowser starts a Chromium that can reach only loopback.
func newBrowser(t *testing.T) browser {
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(cmp.Or(os.Getenv("DELTAD_TEST_CHROMIUM"), "chromium")),
		chromedp.WSURLReadTimeout(2*time.Minute), chromedp.DisableGPU, chromedp.Flag("disable-background-networking", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("disable-quic", true), chromedp.Flag("no-proxy-server", true), chromedp.Flag("hide-scrollbars", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"), chromedp.Flag("no-sandbox", os.Geteuid() == 0))
	ctx, cancel := context.WithTimeout(context.WithoutCancel(t.Context()), 5*time.Minute)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewExecAllocator(ctx, options...)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewContext(ctx)
	t.Cleanup(cancel)
	b := browser{t, ctx}
	b.do(chromedp.EmulateViewport(1200, 800))
	return b
}

func (b browser) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	require.NoError(b.t, chromedp.Do(b.ctx, steps...))
}

func (b browser) follow(link string) {
	b.t.Helper()
	_, err := chromedp.RunResponse(b.ctx, chromedp.Click(chromedp.CSS(link)))
	require.NoError(b.t, err)
}

func evaluate[T any](b browser, script string) T {
	b.t.Helper()
	value, err := chromedp.Run(b.ctx, chromedp.Evaluate[T](script))
	require.NoError(b.t, err, script)
	return value
}

func (b browser) text(selector string) string {
	b.t.Helper()
	return evaluate[string](b, fmt.Sprintf("document.querySelector(%q).textContent", selector))
}

// inspect checks what holds for every page, and keeps a picture of it if that was asked for.
func (b browser) inspect(name string) {
	b.t.Helper()
	assert.Zero(b.t, evaluate[int](b, "document.querySelectorAll('script, main img, [onerror], [onload], [style]').length"), name)
	assert.False(b.t, evaluate[bool](b, "'ran' in window"), name)
	assert.Zero(b.t, evaluate[int](b, "document.documentElement.scrollWidth - document.documentElement.clientWidth"), "%s is too wide", name)
	if folder := os.Getenv("DELTAD_TEST_SCREENSHOTS"); folder != "" {
		picture, err := chromedp.Run(b.ctx, chromedp.FullScreenshot(100))
		require.NoError(b.t, err)
		require.NoError(b.t, os.WriteFile(filepath.Join(folder, name+".png"), picture, 0o600))
	}
}

func TestBrowserShowsHostileTextAsText(t *testing.T) {
	const hostile = `"'></title></td><script>ran=1</script><img src=x onerror=ran=1>{{.}}&amp;%00#?../\`
	name, text := pgx.Identifier{hostile}.Sanitize(), "'"+strings.ReplaceAll(hostile, "'", "''")+"'"
	fill := strings.NewReplacer("$name", name, "$text", text).Replace
	s := start(t, fill("CREATE CATALOG $name"), fill("CREATE SCHEMA $name.$name"),
		fill(`CREATE TABLE $name.$name.$name ($name STRING COMMENT $text, n INT, CONSTRAINT c CHECK (n > length($text))) COMMENT $text
			TBLPROPERTIES ('delta.columnMapping.mode' = 'name', $text = $text)`),
		fill("INSERT INTO $name.$name.$name VALUES ($text, 1000)"), fill("CREATE VIEW $name.$name.v AS SELECT $text AS $name"))
	b := newBrowser(t)
	b.do(chromedp.Navigate(s.url))
	b.follow(".tabs a:not([aria-current])")
	assert.Equal(t, hostile, b.text(".tabs [aria-current]"))
	assert.Equal(t, hostile, b.text("#tables td:nth-child(3)"))
	b.inspect("hostile-list")

	b.follow("#tables a")
	for _, selector := range []string{"h1", "#comment", "#columns td", "#columns td:last-child", "#sample th", "#sample td", "#properties td", "#properties td + td"} {
		assert.Equal(t, hostile, b.text(selector), selector)
	}
	assert.Contains(t, b.text("title"), hostile)
	assert.Contains(t, b.text("#constraints"), "<script>")
	assert.Zero(t, evaluate[int](b, "document.querySelectorAll('.problem').length"))
	b.inspect("hostile-table")
	// Even a script that got into a page would not run.
	assert.False(t, evaluate[bool](b, "document.body.append(Object.assign(document.createElement('script'), {text: 'ran=1'})), 'ran' in window"))

	b.follow("main nav a")
	b.follow("#tables tr:last-child a")
	assert.Contains(t, b.text("#definition"), "<script>")
	assert.Equal(t, hostile, b.text("#sample td"))
	b.inspect("hostile-view")
}

func TestBrowserShowsTables(t *testing.T) {
	load := func(first, rows int) string {
		return fmt.Sprintf(`INSERT INTO sales.orders (customer, status, amount, placed_at)
			SELECT 'C-' || upper(substr(md5(i::text), 1, 8)), (ARRAY['paid', 'shipped', 'returned'])[1 + i %% 3], 5 + i::bigint * 7919 %% 40000 / 100.0,
			TIMESTAMP '2025-03-01 08:00' + i * INTERVAL '17 seconds' FROM generate_series(%d, %d) AS i`, first, first+rows-1)
	}
	s := start(t, "CREATE USER etl SUPERUSER PASSWORD 'pw'")
	s.conn = s.ConnectAs(t, "etl", "pw")
	s.exec("CREATE SCHEMA sales", `CREATE TABLE sales.orders (id BIGINT GENERATED ALWAYS AS IDENTITY COMMENT 'The number on the invoice',
		customer STRING NOT NULL COMMENT 'The account in the shop', status STRING DEFAULT 'paid', amount DECIMAL(10, 2) CHECK (amount > 0) COMMENT 'In euros, with tax',
		placed_at TIMESTAMP, PRIMARY KEY (id)) COMMENT 'One row for each order in the web shop'`, load(1, 120000), load(120001, 90000), "OPTIMIZE sales.orders")
	for i, rows := range []int{30000, 9000, 8000, 7000, 2000, 1500, 1400, 1200, 1100, 1000, 400, 300, 300, 250, 250, 200, 200, 200, 180, 20, 10, 10, 5} {
		s.exec(load(300000+i*30000, rows))
	}
	var wide []string
	for i := range 300 {
		wide = append(wide, fmt.Sprintf("repeat('x', %d) AS column_%d", 1+i%4*2000, i))
	}
	s.exec("CREATE TABLE empty (n INT)", "CREATE TABLE wide AS SELECT "+strings.Join(wide, ", "),
		"CREATE TABLE nested AS SELECT named_struct('a', 1, 'b', ARRAY[1, 2]) AS s, NULL::int AS nothing, '\\x00ff'::bytea AS bytes")
	s.addDamaged()

	b := newBrowser(t)
	home := strings.Replace(s.url, "://", "://etl:pw@", 1)
	b.do(chromedp.Navigate(home))
	assert.Contains(t, b.text("header"), "etl")
	b.inspect("list")
	b.do(chromedp.SendKeys(chromedp.CSS("[name=q]"), "ORD"))
	b.follow("button")
	b.follow("#tables a")
	assert.Equal(t, "orders", b.text("h1"))
	assert.Equal(t, "274,525", b.text(".facts dd"))
	assert.Contains(t, b.text("#optimize"), "24 files to 1")
	assert.Contains(t, b.text("#vacuum"), "(2 files) once the retention has passed")
	assert.Contains(t, b.text("#constraints"), "PRIMARY KEY (id)")
	assert.Contains(t, b.text("#columns"), "identity always")
	assert.Contains(t, b.text("#history"), "numOutputRows 5 ")
	assert.Equal(t, 24, evaluate[int](b, "[...document.querySelectorAll('figure rect.now + text')].reduce((sum, label) => sum + +label.textContent, 0)"))
	assert.Equal(t, 10, evaluate[int](b, "document.querySelectorAll('#sample tbody tr').length"))
	b.inspect("orders")

	for name, want := range map[string]string{
		"empty": "There are no rows", "wide": "without the last 250 columns", "nested": `\x00ff`, "bad_log": "It cannot be read", "bad_data": "History",
	} {
		b.do(chromedp.Navigate(home + tablePath("default", name)))
		assert.Contains(t, b.text("main"), want)
		b.inspect(name)
	}

	const background = "getComputedStyle(document.body).backgroundColor"
	light := evaluate[string](b, background)
	_, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: "dark"}}})
	require.NoError(t, err)
	b.do(chromedp.EmulateViewport(420, 800), chromedp.Navigate(home+tablePath("sales", "orders")))
	assert.NotEqual(t, light, evaluate[string](b, background))
	b.inspect("dark-narrow")
}
