package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/signal"
	"runtime"
	"syscall"

	"github.com/spf13/cobra"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"

	"deltad/config"
	"deltad/exec"
	"deltad/server"
	"deltad/web"
)

func serveCommand() *cobra.Command {
	return withSettings(&cobra.Command{
		Use:   "serve",
		Short: "Serve a warehouse of Delta tables to PostgreSQL clients",
		Args:  cobra.NoArgs,
	}, func(ctx context.Context, settings config.Config, _ []string) error { return serve(ctx, settings) })
}

func serve(ctx context.Context, settings config.Config) (err error) {
	// The heap is small, and the collector runs each time that it doubles: under load, hundreds of times a second.
	// These bytes count as heap but are never touched, so they take no memory.
	defer runtime.KeepAlive(make([]byte, 24<<20))
	boundGarbage(settings.MemoryLimit)
	log := newLogger(settings.LogLevel)
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // a second signal ends the process at once

	db, err := exec.Open(ctx, exec.Options{
		Warehouse:      settings.Warehouse,
		AllowLocations: settings.AllowLocations,
		Stores:         settings.Stores,
		Scratch:        settings.Scratch,
		CacheSize:      settings.CacheSize,
		Spark:          settings.Spark,
		Dialect:        settings.Dialect,
		MemoryLimit:    settings.MemoryLimit,
		MaxNesting:     settings.Limits.NestingDepth,
		MaxSpoolSize:   settings.Limits.SpoolSize,
		MaxSpillSize:   settings.Limits.SpillSize,
		SlowStatement:  settings.Monitoring.SlowStatement,
		NoScheduler:    settings.NoScheduler,
		Logger:         log,
	})
	if err != nil {
		return fmt.Errorf("cannot open the warehouse: %w", withWayOut(err, settings))
	}
	defer func() {
		if err = errors.Join(err, db.Close(context.WithoutCancel(ctx))); err == nil {
			log.Info("stopped")
		}
	}()
	if err := admit(ctx, db, settings, log); err != nil {
		return err
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", settings.Listen)
	if err != nil {
		return fmt.Errorf("%w (choose another address with --listen)", err)
	}
	var site *web.Server
	if address := settings.Monitoring.HTTP; address != "" {
		if site, err = web.Start(ctx, db, web.Options{Address: address, TLS: settings.Access.TLS, Version: version(), Logger: log}); err != nil {
			return errors.Join(err, listener.Close())
		}
		defer site.Close() // after the sessions, so that it can be seen to be stopping
	}
	log.Info("serving", zap.Stringer("address", listener.Addr()), zap.String("warehouse", settings.Warehouse), zap.String("version", version()))
	host, port, _ := net.SplitHostPort(listener.Addr().String())
	fmt.Printf("deltad is listening on %s. Connect with:\n\n    psql -h %s -p %s -d workspace\n\n", listener.Addr(), host, port)
	if site != nil {
		fmt.Printf("The console is at %s/\n\n", site.URL())
	}

	return server.Serve(ctx, listener, db, server.Options{
		Logger:           log,
		TLS:              settings.Access.TLS,
		TLSRequired:      settings.Access.TLSRequired,
		MaxConnections:   settings.Limits.Connections,
		LoginTimeout:     settings.Limits.LoginTimeout,
		MaxStatementSize: settings.Limits.StatementSize,
	})
}

func newLogger(level zapcore.Level) *zap.Logger {
	format := zap.NewProductionEncoderConfig()
	format.EncodeTime, format.EncodeDuration = zapcore.ISO8601TimeEncoder, zapcore.StringDurationEncoder
	return zap.New(zapcore.NewCore(zapcore.NewConsoleEncoder(format), zapcore.Lock(os.Stderr), level))
}
