package graph

import (
	"slices"

	"github.com/weft/weft/proto/tfpb"
)

// Version is the GraphDef version of a new graph, and of this package as a reader: that of TensorFlow 2.19.
const Version = 2129

// functionsVersion is the oldest reader that understands a function library.
const functionsVersion = 12

// Versions says which behaviour a graph expects of its ops, and who may read it.
type Versions struct {
	Producer     int   // the oldest version that wrote any part of the graph
	MinConsumer  int   // the oldest version that may read it
	BadConsumers []int // later versions that may not
}

// Versions returns the graph's versions.
func (g *Graph) Versions() Versions {
	g.mu.RLock()
	defer g.mu.RUnlock()
	v := g.versions
	v.BadConsumers = slices.Clone(v.BadConsumers)
	return v
}

// Proto returns the versions as a wire message.
func (v Versions) Proto() *tfpb.VersionDef {
	p := &tfpb.VersionDef{Producer: int32(v.Producer), MinConsumer: int32(v.MinConsumer)}
	for _, bad := range v.BadConsumers {
		p.BadConsumers = append(p.BadConsumers, int32(bad))
	}
	return p
}

// MergeVersions checks that a GraphDef with the given versions can be read, and makes the graph's versions hold for
// its operations too. Nil stands for the oldest producer.
func (tx *Tx) MergeVersions(p *tfpb.VersionDef) error {
	switch {
	case p.GetProducer() < 0:
		return invalid("the GraphDef's producer version %d is negative", p.GetProducer())
	case p.GetMinConsumer() > Version:
		return invalid("the GraphDef needs a reader of version %d or later, and this is %d", p.GetMinConsumer(), Version)
	case slices.Contains(p.GetBadConsumers(), Version):
		return invalid("the GraphDef bars readers of version %d, which this is", Version)
	}
	v := &tx.g.versions
	v.Producer = min(v.Producer, int(p.GetProducer()))
	v.MinConsumer = max(v.MinConsumer, int(p.GetMinConsumer()))
	bad := slices.Clone(v.BadConsumers)
	for _, version := range p.GetBadConsumers() {
		bad = append(bad, int(version))
	}
	slices.Sort(bad)
	v.BadConsumers = slices.Compact(bad)
	return nil
}
