package main

// #include <pthread.h>
// #include "bridge.h"
import "C"

import (
	"sync"
	"sync/atomic"

	"google.golang.org/protobuf/proto"

	"github.com/weft/weft/funcdef"
	"github.com/weft/weft/internal/eager"
	"github.com/weft/weft/proto/tfpb"
	"github.com/weft/weft/status"
)

// contextOptions is the value of a TFE_ContextOptions.
type contextOptions struct {
	sessionOptions
	policy C.TFE_ContextDevicePlacementPolicy
}

// An eagerContext is the value of a TFE_Context.
type eagerContext struct {
	*eager.Context
	policy         C.TFE_ContextDevicePlacementPolicy
	threadPolicies sync.Map // by pthread_t

	tracing  atomic.Bool
	mu       sync.Mutex
	metadata tfpb.RunMetadata
}

func contextOf(ctx *C.TFE_Context) *eagerContext { return valueOf[eagerContext](ctx) }

func (c *eagerContext) release() { _ = c.Close() } // It cannot fail.

func (c *eagerContext) record(metadata *tfpb.RunMetadata) {
	c.mu.Lock()
	defer c.mu.Unlock()
	proto.Merge(&c.metadata, metadata)
}

func (c *eagerContext) forgetMetadata() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.metadata.Reset()
}

//export TFE_NewContextOptions
func TFE_NewContextOptions() *C.TFE_ContextOptions {
	return newObject[C.TFE_ContextOptions](&contextOptions{policy: C.TFE_DEVICE_PLACEMENT_SILENT})
}

//export TFE_DeleteContextOptions
func TFE_DeleteContextOptions(options *C.TFE_ContextOptions) { deleteObject(options) }

//export TFE_ContextOptionsSetConfig
func TFE_ContextOptionsSetConfig(options *C.TFE_ContextOptions, config *byte, length C.size_t, st *C.TF_Status) {
	report(st, func() error { return valueOf[contextOptions](options).setConfig(array(config, length)) })
}

// TFE_ContextOptionsSetAsync has nothing to do: it permits TFE_Execute to return early, which it never does.
//
//export TFE_ContextOptionsSetAsync
func TFE_ContextOptionsSetAsync(options *C.TFE_ContextOptions, async C.uchar) {}

//export TFE_ContextOptionsSetDevicePlacementPolicy
func TFE_ContextOptionsSetDevicePlacementPolicy(
	options *C.TFE_ContextOptions, policy C.TFE_ContextDevicePlacementPolicy,
) {
	with(options, func(o *contextOptions) { o.policy = policy })
}

//export TFE_NewContext
func TFE_NewContext(options *C.TFE_ContextOptions, st *C.TF_Status) *C.TFE_Context {
	return answer(st, nil, func() (*C.TFE_Context, error) {
		o := valueOf[contextOptions](options)
		list, err := o.list()
		if err != nil {
			return nil, err
		}
		c, err := eager.NewContext(list...)
		if err != nil {
			return nil, err
		}
		return newObject[C.TFE_Context](&eagerContext{Context: c, policy: o.policy}), nil
	})
}

//export TFE_DeleteContext
func TFE_DeleteContext(ctx *C.TFE_Context) { deleteObject(ctx) }

//export TFE_ContextListDevices
func TFE_ContextListDevices(ctx *C.TFE_Context, st *C.TF_Status) *C.TF_DeviceList {
	return answer(st, nil, func() (*C.TF_DeviceList, error) { return newDeviceList(contextOf(ctx).Devices()), nil })
}

//export TFE_ContextClearCaches
func TFE_ContextClearCaches(ctx *C.TFE_Context) { with(ctx, (*eagerContext).ClearCaches) }

//export TFE_ContextSetThreadLocalDevicePlacementPolicy
func TFE_ContextSetThreadLocalDevicePlacementPolicy(ctx *C.TFE_Context, policy C.TFE_ContextDevicePlacementPolicy) {
	with(ctx, func(c *eagerContext) { c.threadPolicies.Store(C.pthread_self(), policy) })
}

//export TFE_ContextGetDevicePlacementPolicy
func TFE_ContextGetDevicePlacementPolicy(ctx *C.TFE_Context) C.TFE_ContextDevicePlacementPolicy {
	return shielded(func() C.TFE_ContextDevicePlacementPolicy {
		if policy, ok := contextOf(ctx).threadPolicies.Load(C.pthread_self()); ok {
			return policy.(C.TFE_ContextDevicePlacementPolicy)
		}
		return contextOf(ctx).policy
	})
}

//export TFE_ContextSetServerDef
func TFE_ContextSetServerDef(ctx *C.TFE_Context, keepAlive C.int, def *byte, length C.size_t, st *C.TF_Status) {
	setStatus(st, status.Errorf(status.Unimplemented, "eager ops run only in this process; use a session for a cluster"))
}

//export TFE_ContextAddFunctionDef
func TFE_ContextAddFunctionDef(ctx *C.TFE_Context, def *byte, length C.size_t, st *C.TF_Status) {
	report(st, func() error {
		fn, err := funcdef.Unmarshal(array(def, length))
		if err != nil {
			return err
		}
		return contextOf(ctx).AddFunction(fn)
	})
}

//export TFE_ContextAddFunction
func TFE_ContextAddFunction(ctx *C.TFE_Context, fn *C.TF_Function, st *C.TF_Status) {
	report(st, func() error { return contextOf(ctx).AddFunction(functionOf(fn)) })
}

//export TFE_ContextRemoveFunction
func TFE_ContextRemoveFunction(ctx *C.TFE_Context, name *C.char, st *C.TF_Status) {
	report(st, func() error { return contextOf(ctx).RemoveFunction(goString(name)) })
}

//export TFE_ContextHasFunction
func TFE_ContextHasFunction(ctx *C.TFE_Context, name *C.char) C.uchar {
	return shielded(func() C.uchar { return cBool(contextOf(ctx).HasFunction(goString(name))) })
}

//export TFE_ContextEnableRunMetadata
func TFE_ContextEnableRunMetadata(ctx *C.TFE_Context) {
	with(ctx, func(c *eagerContext) { c.tracing.Store(true) })
}

//export TFE_ContextDisableRunMetadata
func TFE_ContextDisableRunMetadata(ctx *C.TFE_Context) {
	with(ctx, func(c *eagerContext) {
		c.tracing.Store(false)
		c.forgetMetadata()
	})
}

//export TFE_ContextExportRunMetadata
func TFE_ContextExportRunMetadata(ctx *C.TFE_Context, out *C.TF_Buffer, st *C.TF_Status) {
	report(st, func() error {
		c := contextOf(ctx)
		c.mu.Lock()
		defer c.mu.Unlock()
		defer c.metadata.Reset()
		return serialize(out, &c.metadata)
	})
}

// TFE_ContextStartStep and TFE_ContextEndStep have nothing to do: each execution is a step of its own.
//
//export TFE_ContextStartStep
func TFE_ContextStartStep(_ *C.TFE_Context) {}

//export TFE_ContextEndStep
func TFE_ContextEndStep(_ *C.TFE_Context) {}

//export TFE_TensorHandleCopyToDevice
func TFE_TensorHandleCopyToDevice(
	handle *C.TFE_TensorHandle, ctx *C.TFE_Context, device *C.char, st *C.TF_Status,
) *C.TFE_TensorHandle {
	name := answer(st, nil, func() (*C.char, error) {
		name, err := contextOf(ctx).FindDevice(goString(device))
		return permanent.cString(name), err
	})
	if name == nil || !C.weft_handle_check(handle, st) {
		return nil
	}
	return C.weft_handle_new(C.weft_tensor_share(handle.tensor), name, st)
}
