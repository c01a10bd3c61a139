package structures

import (
	"bufio"
	"bytes"
	"cmp"
	"compress/gzip"
	"compress/zlib"
	"encoding/binary"
	"errors"
	"io"
	"strconv"
	"strings"

	"github.com/weft/weft/internal/budget"
	"github.com/weft/weft/internal/kernels/args"
	"github.com/weft/weft/internal/sstable"
	"github.com/weft/weft/kernel"
	"github.com/weft/weft/status"
)

// A recordFormat opens a file of records.
type recordFormat func(c *kernel.Call, name string) (*recordFile, error)

// A recordScanner returns the next record and the number that identifies it in its file, or io.EOF.
type recordScanner func() (position int, record string, err error)

type recordFile struct {
	io.Closer
	name string
	scan recordScanner
}

func (f *recordFile) next() (key, value string, err error) {
	position, value, err := f.scan()
	return f.name + ":" + strconv.Itoa(position), value, status.Wrapf(err, "%s", f.name)
}

// newRecordFormat returns the format that a reader's node describes, or nil if it does not split files.
func newRecordFormat(n *kernel.Node) (recordFormat, error) {
	for _, size := range []string{"skip_header_lines", "header_bytes", "record_bytes", "footer_bytes", "hop_bytes"} {
		if n.Int(size) < 0 {
			return nil, args.Invalid("%s must not be negative, but is %d", size, n.Int(size))
		}
	}
	var scanner func(*kernel.Node, *bufio.Reader) recordScanner
	switch strings.TrimSuffix(n.Op, "V2") {
	case "TextLineReader":
		scanner = scanLines
	case "TFRecordReader":
		scanner = scanTFRecords
	case "FixedLengthRecordReader":
		if scanner = scanFixed; n.Int("record_bytes") == 0 {
			return nil, args.Invalid("record_bytes must be positive")
		}
	default:
		return nil, nil
	}
	return func(c *kernel.Call, name string) (*recordFile, error) {
		system, err := c.Files()
		if err != nil {
			return nil, err
		}
		f, err := system.Open(name)
		if err != nil {
			return nil, status.Convert(err)
		}
		var r io.Reader = f
		switch cmp.Or(n.String("compression_type"), n.String("encoding")) {
		case "GZIP":
			r, err = gzip.NewReader(f)
		case "ZLIB":
			r, err = zlib.NewReader(f)
		}
		if err != nil {
			return nil, status.Errorf(status.DataLoss, "%s cannot be decompressed: %v", name, errors.Join(err, f.Close()))
		}
		return &recordFile{f, name, scanner(n, bufio.NewReaderSize(r, 256<<10))}, nil
	}, nil
}

// scanLines numbers lines from 1, those of the header included.
func scanLines(n *kernel.Node, r *bufio.Reader) recordScanner {
	number, header := 0, n.Int("skip_header_lines")
	return func() (int, string, error) {
		var line []byte
		for {
			part, err := r.ReadSlice('\n')
			switch line = append(line, part...); {
			case errors.Is(err, bufio.ErrBufferFull):
				if err := budget.Admit(len(line), 2); err != nil {
					return 0, "", err
				}
			case err != nil && (len(line) == 0 || !errors.Is(err, io.EOF)):
				return 0, "", err
			case number < header:
				number, line = number+1, line[:0]
			default:
				number++
				return number, strings.ReplaceAll(strings.TrimSuffix(string(line), "\n"), "\r", ""), nil
			}
		}
	}
}

// fillTo reads until buffer holds n bytes. It grows only as the bytes arrive.
func fillTo(buffer *bytes.Buffer, r io.Reader, n int) error {
	if err := budget.Admit(n, 2); err != nil {
		return err
	}
	_, err := io.CopyN(buffer, r, int64(n-buffer.Len()))
	return err
}

// scanFixed numbers records from 0. It looks ahead by the size of the footer, which no record may reach into.
func scanFixed(n *kernel.Node, r *bufio.Reader) recordScanner {
	size, footer, skip := n.Int("record_bytes"), n.Int("footer_bytes"), n.Int("header_bytes")
	hop, number := cmp.Or(n.Int("hop_bytes"), size), -1
	var window bytes.Buffer
	return func() (int, string, error) {
		_, err := r.Discard(skip)
		if err = cmp.Or(err, budget.Admit(size, 1), fillTo(&window, r, size+footer)); err != nil {
			return 0, "", err
		}
		record := string(window.Bytes()[:size])
		skip = hop - len(window.Next(hop))
		number++
		return number, record, nil
	}
}

// scanTFRecords identifies records by their offsets. Each is a length and then the data, both with a checksum.
func scanTFRecords(_ *kernel.Node, r *bufio.Reader) recordScanner {
	const lengthSize, checksumSize = 8, 4
	offset := 0
	var buffer bytes.Buffer
	checked := func(n int) ([]byte, error) {
		buffer.Reset()
		if err := fillTo(&buffer, r, n+checksumSize); errors.Is(err, status.ResourceExhausted) {
			return nil, err
		} else if err != nil || n < 0 {
			return nil, status.Errorf(status.DataLoss, "the record at offset %d is cut short", offset)
		}
		var sum sstable.Checksum
		if sum.Add(buffer.Bytes()[:n]); sum.Masked() != binary.LittleEndian.Uint32(buffer.Bytes()[n:]) {
			return nil, status.Errorf(status.DataLoss, "the record at offset %d does not match its checksum", offset)
		}
		return buffer.Bytes()[:n], nil
	}
	return func() (int, string, error) {
		if _, err := r.Peek(1); err != nil {
			return 0, "", err
		}
		data, err := checked(lengthSize)
		if err == nil {
			data, err = checked(int(binary.LittleEndian.Uint64(data)))
		}
		if err != nil {
			return 0, "", err
		}
		start := offset
		offset += lengthSize + len(data) + 2*checksumSize
		return start, string(data), nil
	}
}
