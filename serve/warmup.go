package serve

import (
	"context"
	"encoding/binary"
	"errors"
	"io/fs"
	"math"
	"os"
	"time"

	"github.com/weft/weft/files"
	"github.com/weft/weft/internal/sstable"
	"github.com/weft/weft/internal/wire"
	"github.com/weft/weft/pool"
	"github.com/weft/weft/proto/servingpb"
	"github.com/weft/weft/savedmodel"
	"github.com/weft/weft/status"
	"github.com/weft/weft/tensor"
)

const (
	// warmupFile holds PredictionLog messages as TFRecords, at most maxWarmupRecords of them.
	warmupFile       = "assets.extra/tf_serving_warmup_requests"
	maxWarmupRecords = 1000
	// maxGuessTime bounds a run on made-up inputs, which a model's loops may not expect.
	maxGuessTime = 10 * time.Second
)

// warm compiles plans and packs weights before any client waits for that, by replaying the version's recorded requests
// or else by running it on zeros.
func warm(ctx context.Context, v *version) error {
	data, err := files.ReadFile(files.Dir(v.path), warmupFile)
	if info, _ := os.Stat(v.path); errors.Is(err, fs.ErrNotExist) || info != nil && !info.IsDir() {
		return v.pool.Do(ctx, func(in *pool.Instance) error { return warmOnZeros(ctx, in) })
	}
	for n := 0; err == nil && len(data) > 0; n++ {
		var record []byte
		if n == maxWarmupRecords {
			err = invalid("there are more than %d requests", maxWarmupRecords)
		} else if record, data, err = nextRecord(data); err == nil {
			err = status.Wrapf(replay(ctx, v, record), "request %d", n)
		}
	}
	return status.Wrapf(err, warmupFile)
}

// nextRecord splits off a TFRecord: a length and then the data, each with a checksum.
func nextRecord(data []byte) (record, rest []byte, _ error) {
	const lengthSize, checksumSize = 8, 4
	size := uint64(lengthSize)
	for part := range 2 {
		if len(data) < checksumSize || size > uint64(len(data)-checksumSize) {
			return nil, nil, status.Errorf(status.DataLoss, "a record is cut short")
		}
		var sum sstable.Checksum
		record, data = data[:size], data[size:]
		if sum.Add(record); sum.Masked() != binary.LittleEndian.Uint32(data) {
			return nil, nil, status.Errorf(status.DataLoss, "a record does not match its checksum")
		}
		if data = data[checksumSize:]; part == 0 {
			size = binary.LittleEndian.Uint64(record)
		}
	}
	return record, data, nil
}

func replay(ctx context.Context, v *version, record []byte) (err error) {
	log := new(servingpb.PredictionLog)
	if err := wire.Unmarshal(record, log); err != nil {
		return err
	}
	r := request{&pass{gate: &gate{maxBytes: math.MaxInt64, maxEach: maxMessageBytes}}, v}
	switch kind := log.LogType.(type) {
	case *servingpb.PredictionLog_PredictLog:
		_, err = r.predict(ctx, kind.PredictLog.GetRequest())
	case *servingpb.PredictionLog_ClassifyLog:
		_, err = r.classify(ctx, kind.ClassifyLog.GetRequest())
	case *servingpb.PredictionLog_RegressLog:
		_, err = r.regress(ctx, kind.RegressLog.GetRequest())
	case *servingpb.PredictionLog_MultiInferenceLog:
		_, err = r.multiInference(ctx, kind.MultiInferenceLog.GetRequest())
	default:
		err = status.Errorf(status.Unimplemented, "it is not a Predict, Classify, Regress or MultiInference request")
	}
	return err
}

// warmOnZeros runs the default signature on one row of zeros, and undoes whatever that changes. A model need not
// accept them.
func warmOnZeros(ctx context.Context, in *pool.Instance) error {
	s, _ := in.Signature(savedmodel.DefaultSignature)
	before, err := in.Snapshot()
	if err != nil || s == nil || before.Partial() {
		return err
	}
	args := make([]*tensor.Dense, len(s.Inputs))
	for i, p := range s.Inputs {
		dims := p.Shape.Dims()
		for axis := range dims {
			dims[axis] = max(dims[axis], 1)
		}
		args[i], _ = tensor.New(p.DType, dims...) // Without one, the run fails at once.
	}
	ctx, cancel := context.WithTimeout(ctx, maxGuessTime)
	defer cancel()
	_, _ = in.Run(ctx, s, args)
	return in.Session().SetState(before)
}
