//go:build spark

// Package spark has Apache Spark and the server work on the same tables, in turns. Run it with make test-spark.
package spark

import (
	"context"
	_ "embed" // for the script
	"encoding/json"
	"errors"
	"log"
	"os"
	"os/exec"
	"testing"
)

//go:embed peer.py
var script string

// The one Spark of all the tests, since it is slow to start and to warm up. It answers one request at a time.
var (
	requests *json.Encoder
	replies  *json.Decoder
)

type column struct {
	Name      string `json:"name"`
	Type      string `json:"type"`
	Generated string `json:"generated"`
	Identity  bool   `json:"identity"`
}

type request struct {
	SQL     string   `json:"sql"`
	Path    string   `json:"path"`
	Columns []column `json:"columns"`
}

func TestMain(m *testing.M) {
	if err := withSpark(func() { m.Run() }); err != nil {
		log.Fatal(err)
	}
}

func withSpark(run func()) error {
	python, jars := os.Getenv("DELTAD_TEST_PYTHON"), os.Getenv("DELTAD_TEST_JARS")
	if python == "" || jars == "" {
		return errors.New("run these tests with make test-spark")
	}
	scratch, err := os.MkdirTemp("", "deltad-spark")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	command := exec.CommandContext(context.Background(), python, "-c", script, jars)
	command.Dir, command.Stderr = scratch, os.Stderr
	command.Env = append(os.Environ(), "SPARK_LOCAL_IP=127.0.0.1", "TZ=UTC", "PYSPARK_PYTHON="+python)
	stdin, err := command.StdinPipe()
	if err != nil {
		return err
	}
	stdout, err := command.StdoutPipe()
	if err != nil {
		return err
	}
	if err := command.Start(); err != nil {
		return err
	}
	requests, replies = json.NewEncoder(stdin), json.NewDecoder(stdout)
	run()
	return errors.Join(stdin.Close(), command.Wait())
}

// ask returns Spark's answer, each value cast to a string.
func ask(r request) ([][]string, error) {
	var reply struct {
		Rows  [][]string
		Error string
	}
	if err := requests.Encode(r); err != nil {
		return nil, err
	}
	if err := replies.Decode(&reply); err != nil {
		return nil, err
	}
	if reply.Error != "" {
		return nil, errors.New(reply.Error)
	}
	return reply.Rows, nil
}
