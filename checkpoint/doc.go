// Package checkpoint reads and writes TensorFlow's checkpoints: named tensors in files.
//
// The current format is the tensor bundle. Its files share a prefix: PREFIX.index lists the tensors, and
// PREFIX.data-00000-of-00002 and so on hold their elements. The older format, version 1, keeps everything in one
// file, or in several that a pattern such as PREFIX-?????-of-00002 names. In both, a large tensor may be stored as
// slices. A text file named "checkpoint" records the latest prefix in a folder.
//
// Files are not trusted. Every checksum is verified, a damaged file is DataLoss, and sizes are checked against the
// files and the memory budget before anything is allocated.
package checkpoint
