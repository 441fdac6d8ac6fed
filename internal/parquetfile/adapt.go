package parquetfile

import (
	"bufio"
	"context"
	"errors"
	"io"
	"os"
	"slices"

	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"deltad/internal/sqlerr"
)

// Reading says how a file is going to be read.
type Reading struct {
	// Columns are the top-level ones that are wanted. The others may be holes.
	Columns []*Node
	// Strings are leaves of bytes that hold text, which their writer did not say.
	Strings []*Node
	// Variants are groups that are shredded, and must be made whole.
	Variants []*Node
}

// Adapt returns a path under which the engine reads a file rightly: its own, or else that of a copy.
func (info *Info) Adapt(ctx context.Context, path string, r Reading, scratchPath func() (string, error)) (string, error) {
	var misleading, split []*Node
	for _, column := range r.Columns {
		if !column.odd && info.split == nil {
			continue
		}
		column.walk(func(n *Node) {
			if n.misleads() {
				misleading = append(misleading, n)
			}
			if n.isLeaf() && slices.Contains(info.split, n.leaf) {
				split = append(split, n)
			}
		})
	}
	variants := slices.DeleteFunc(slices.Clone(r.Variants), func(v *Node) bool { return info.Obstacle(v) != "" })
	if misleading == nil && split == nil && r.Strings == nil && len(variants) == 0 {
		return path, nil
	}
	return amend(path, scratchPath, func(c *amendment) error {
		for _, n := range misleading {
			c.footer.Schema[n.position] = n.plain()
		}
		for _, n := range r.Strings {
			c.footer.Schema[n.position].ConvertedType = thrift.New(deprecated.UTF8)
		}
		if err := c.joinAll(ctx, split); err != nil || len(variants) == 0 {
			return err
		}
		return c.unshredAll(ctx, variants)
	})
}

func (c *amendment) joinAll(ctx context.Context, split []*Node) error {
	for _, group := range c.footer.RowGroups {
		for _, leaf := range split {
			if ctx.Err() != nil {
				return sqlerr.Canceled(ctx)
			}
			moved, err := joinChunk(c, c.original, c.size, group.Columns[leaf.leaf].MetaData, leaf)
			if err != nil {
				return err
			}
			group.Columns[leaf.leaf] = format.ColumnChunk{MetaData: moved}
		}
	}
	return nil
}

// amendment is a copy of a file. What is new follows the whole of the old, to whose footer nothing points then.
type amendment struct {
	original, copy *os.File
	footer         *format.FileMetaData
	out            *bufio.Writer
	size           int64
}

func (c *amendment) Write(data []byte) (int, error) {
	c.size += int64(len(data))
	return c.out.Write(data)
}

// amend returns the path of a copy, whose footer is as change leaves it.
func amend(path string, scratchPath func() (string, error), change func(*amendment) error) (_ string, err error) {
	c := &amendment{}
	if c.original, err = os.Open(path); err != nil {
		return "", err
	}
	defer c.original.Close()
	if c.footer, err = readFooter(c.original); err != nil {
		return "", err
	}
	if path, err = scratchPath(); err != nil {
		return "", err
	}
	out, err := os.Create(path)
	if err != nil {
		return "", err
	}
	defer func() { err = errors.Join(err, out.Close()) }()
	if c.size, err = io.Copy(out, c.original); err != nil {
		return "", err
	}
	c.copy, c.out = out, bufio.NewWriter(out)
	if err := change(c); err != nil {
		return "", Damage(c.original.Name(), err)
	}
	ForgetNullCounts(c.footer)
	return path, errors.Join(WriteFooter(c, c.footer), c.out.Flush())
}

// Damage blames a file for an error in decoding it. Errors of the system, and those with a SQLSTATE, stay as they are.
func Damage(name string, err error) error {
	_, ofSystem := errors.AsType[*os.PathError](err)
	if _, worded := errors.AsType[*sqlerr.Error](err); ofSystem || worded {
		return err
	}
	return sqlerr.New(sqlerr.DataCorrupted, `data file "%s" is damaged`, name).WithDetail("%v", err)
}
