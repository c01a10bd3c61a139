// Package savedmodel loads, calls and writes TensorFlow's SavedModels, from those of TensorFlow 1.0 to Keras 3's.
//
// [Load] and [LoadDir] return a [Model] whose variables are restored and whose tables are filled, and [Model.Call] runs
// one of its signatures. [LoadMetaGraph] does the same for a TensorFlow 1 checkpoint with its .meta file. [Save] writes
// a SavedModel, and [Freeze] makes one GraphDef that holds the weights.
//
// A model is not trusted: unless [WithFiles] says otherwise, its operations read only its own folder and write nothing.
package savedmodel
