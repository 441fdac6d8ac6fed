package main

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"deltad/config"
	"deltad/exec"
	"deltad/internal/session"
	"deltad/internal/sqlerr"
)

//go:embed demo.sql
var demoTables string

// demoBatches is how many small files the table of events gets: enough to be worth an OPTIMIZE.
const demoBatches = 40

const demoBatch = `INSERT INTO events
SELECT TIMESTAMPTZ '2025-04-01 09:00:00Z' + (id * 7) * INTERVAL '1 second', 1 + id * 37 %% 500,
       (ARRAY['/', '/search', '/products', '/products', '/cart', '/checkout'])[(1 + id * id %% 11 %% 6)::int], 40 + id * 131 %% 900
FROM range(%d, %d);`

const demoHints = `The demo has the tables customers, products, orders and events, and the view revenue.
A job adds an event every ten seconds, and a pipeline takes it through page_views to page_speed. Try:

    SELECT * FROM revenue ORDER BY month, category;
    SELECT version, operation FROM (DESCRIBE HISTORY orders);
    SELECT status, count(*) FROM orders VERSION AS OF 3 GROUP BY status;
    SELECT name, price, _change_type FROM table_changes('products', 2);
    SELECT * FROM page_speed ORDER BY page;
    OPTIMIZE events;
    UPDATE products SET price = -1;  -- a constraint refuses this

Ctrl-C stops the server and deletes its warehouse.

`

func demoCommand() *cobra.Command {
	flags := config.Flags()
	command := &cobra.Command{
		Use:   "demo",
		Short: "Serve sample tables from a temporary warehouse",
		Args:  cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) (err error) {
			if flags.Changed("warehouse") {
				return errors.New("the demo makes its own warehouse: leave --warehouse out")
			}
			ctx, stop := signal.NotifyContext(command.Context(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
			defer stop()
			context.AfterFunc(ctx, stop)
			warehouse, err := os.MkdirTemp("", "deltad-demo-")
			if err != nil {
				return err
			}
			defer func() { err = errors.Join(err, os.RemoveAll(warehouse)) }()
			settings, err := config.Load(flags)
			if err != nil {
				return err
			}
			settings.Warehouse, settings.Scratch = warehouse, ""
			if err := fillDemo(ctx, warehouse); err != nil {
				return fmt.Errorf("cannot make the sample tables: %w", err)
			}
			fmt.Print(demoHints)
			return serve(ctx, settings)
		},
	}
	console := flags.Lookup("http")
	console.DefValue, console.Usage = "127.0.0.1:8080", "`address` of the console; empty for none"
	_ = console.Value.Set(console.DefValue) // any text is valid
	flags.Lookup("warehouse").Hidden, flags.Lookup("scratch").Hidden = true, true
	command.Flags().AddFlagSet(flags)
	return command
}

// unheard is a client that ignores what it is told.
type unheard struct{ session.Client }

func (unheard) Notice(sqlerr.Notice)           {}
func (unheard) ParameterStatus(string, string) {}

func fillDemo(ctx context.Context, warehouse string) (err error) {
	db, err := exec.Open(ctx, exec.Options{Warehouse: warehouse, NoScheduler: true})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, db.Close(context.WithoutCancel(ctx))) }()
	s, err := db.Connect(ctx, session.Login{User: "demo", Client: unheard{}})
	if err != nil {
		return err
	}
	defer s.Close(context.WithoutCancel(ctx))
	var script strings.Builder
	script.WriteString(demoTables)
	for batch := range demoBatches {
		fmt.Fprintf(&script, demoBatch, batch*100, (batch+1)*100)
	}
	script.WriteString("REFRESH TABLE page_views; REFRESH TABLE page_speed;")
	statements, err := s.Parse(ctx, script.String())
	if err != nil {
		return err
	}
	for _, statement := range statements {
		result, err := s.Execute(ctx, statement, nil, true, nil)
		if err != nil {
			return err
		}
		if result.Rows != nil {
			result.Rows.Close()
		}
		if err := s.Sync(ctx); err != nil {
			return err
		}
	}
	return nil
}
