package budget

import (
	"os"
	"strconv"
	"strings"
	"syscall"
)

// machineMemory returns the smaller of physical memory and the control group's limit.
func machineMemory() int64 {
	var info syscall.Sysinfo_t
	_ = syscall.Sysinfo(&info) // It fails only on a bad pointer.
	total := int64(info.Totalram) * int64(info.Unit)
	for _, file := range []string{"/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"} {
		text, _ := os.ReadFile(file) // A missing file, like "max", is no limit.
		if n, err := strconv.ParseInt(strings.TrimSpace(string(text)), 10, 64); err == nil {
			total = min(total, n)
		}
	}
	return total
}
