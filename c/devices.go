package main

// #include "bridge.h"
import "C"

import (
	"context"

	"github.com/weft/weft/device"
)

// A deviceList is the value of a TF_DeviceList.
type deviceList struct {
	arena
	devices []device.Info
}

func newDeviceList(devices []device.Info) *C.TF_DeviceList {
	return newObject[C.TF_DeviceList](&deviceList{devices: devices})
}

func listDevices[Session any](s *Session, st *C.TF_Status) *C.TF_DeviceList {
	return answer(st, nil, func() (*C.TF_DeviceList, error) {
		devices, err := valueOf[cSession](s).Devices(context.Background())
		if err != nil {
			return nil, err
		}
		return newDeviceList(devices), nil
	})
}

func deviceField[T any](list *C.TF_DeviceList, i C.int, st *C.TF_Status, onError T, read func(*arena, device.Info) T) T {
	return answer(st, onError, func() (T, error) {
		l := valueOf[deviceList](list)
		if i < 0 || int(i) >= len(l.devices) {
			return onError, invalid("the list has %d devices, so none at %d", len(l.devices), i)
		}
		return read(&l.arena, l.devices[i]), nil
	})
}

//export TF_SessionListDevices
func TF_SessionListDevices(s *C.TF_Session, st *C.TF_Status) *C.TF_DeviceList {
	return listDevices(s, st)
}

//export TF_DeprecatedSessionListDevices
func TF_DeprecatedSessionListDevices(s *C.TF_DeprecatedSession, st *C.TF_Status) *C.TF_DeviceList {
	return listDevices(s, st)
}

//export TF_DeleteDeviceList
func TF_DeleteDeviceList(list *C.TF_DeviceList) { deleteObject(list) }

//export TF_DeviceListCount
func TF_DeviceListCount(list *C.TF_DeviceList) C.int {
	return shielded(func() C.int { return C.int(len(valueOf[deviceList](list).devices)) })
}

//export TF_DeviceListName
func TF_DeviceListName(list *C.TF_DeviceList, i C.int, st *C.TF_Status) *C.char {
	return deviceField(list, i, st, nil, func(a *arena, d device.Info) *C.char { return a.cString(d.Name.String()) })
}

//export TF_DeviceListType
func TF_DeviceListType(list *C.TF_DeviceList, i C.int, st *C.TF_Status) *C.char {
	return deviceField(list, i, st, nil, func(a *arena, d device.Info) *C.char { return a.cString(d.Name.Type) })
}

//export TF_DeviceListMemoryBytes
func TF_DeviceListMemoryBytes(list *C.TF_DeviceList, i C.int, st *C.TF_Status) int64 {
	return deviceField(list, i, st, -1, func(_ *arena, d device.Info) int64 { return d.MemoryLimit })
}

//export TF_DeviceListIncarnation
func TF_DeviceListIncarnation(list *C.TF_DeviceList, i C.int, st *C.TF_Status) uint64 {
	return deviceField(list, i, st, 0, func(_ *arena, d device.Info) uint64 { return d.Incarnation })
}
