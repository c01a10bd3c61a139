// Sizes and positions. Each open scope is laid out on its own by dagre, so that folding one leaves most others alone.

const margin = 18;
const titleHeight = 26;
const gap = 28;
const ruler = document.createElement("canvas").getContext("2d");

function textWidth(text, font) {
  ruler.font = `${font} system-ui, sans-serif`;
  return ruler.measureText(text).width;
}

function formatTime(ns) {
  const [unit, size] = ns >= 1e9 ? ["s", 1e9] : ns >= 1e6 ? ["ms", 1e6] : ["µs", 1e3];
  return `${Number((ns / size).toPrecision(3))} ${unit}`;
}

// caption returns the two lines of text in a box.
function caption(box) {
  const time = box.time > 0 ? ` · ${formatTime(box.time)}` : "";
  const { node } = box;
  const contents = box.main ? `${shorten(box.main.op, 32)} and ${box.count - 1} more` : `${box.count} ops`;
  if (!node) return [`${box.open ? "−" : "+"} ${shorten(box.label, 40)}`, contents + time];
  if (node.role) return [shorten(node.port || box.label, 32), `${node.role} · ${shorten(node.op, 32)}${time}`];
  return [shorten(node.op, 32), shorten(box.label, 28) + time];
}

function edgeLabel({ tensors }) {
  if (tensors.size !== 1) return tensors.size > 1 ? `${tensors.size} tensors` : "";
  return shorten([...tensors.values()][0].replace(/^float32(?=\[[^\].])/, ""), 32);
}

// layOut sets the size of a box, and the positions of its children and edges within it, unless they still hold.
function layOut(box, withShapes) {
  if (box.laidOut) return;
  box.laidOut = true;
  const [title, note] = caption(box);
  const captionWidth = Math.max(textWidth(title, "600 12px"), textWidth(note, "11px")) + 22;
  if (!box.open) {
    Object.assign(box, { width: Math.max(captionWidth, 70), height: box.node ? 38 : 44 });
    return;
  }
  for (const child of box.children) layOut(child, withShapes);
  const { width, height } = pack(components(box).map((part) => arrange(part, withShapes)));
  Object.assign(box, { width: Math.max(width + 2 * margin, captionWidth), height: height + 2 * margin + titleHeight });
}

// components splits a scope into the parts that no edge joins.
function components(scope) {
  const parts = new Map(scope.children.map((box) => [box, { boxes: [box], edges: [] }]));
  for (const edge of scope.edges.values()) {
    const [into, other] = [parts.get(edge.from), parts.get(edge.to)];
    if (into !== other) {
      for (const box of other.boxes) parts.set(box, into);
      into.boxes = into.boxes.concat(other.boxes);
      into.edges = into.edges.concat(other.edges);
    }
    into.edges.push(edge);
  }
  return [...new Set(parts.values())];
}

// arrange lays out one part, with its corner at the origin.
function arrange(part, withShapes) {
  const g = new dagre.graphlib.Graph();
  g.setGraph({ nodesep: 22, edgesep: 10, ranksep: withShapes ? 24 : 30 });
  const id = (box) => `n${firstID(box)}`;
  for (const box of part.boxes) g.setNode(id(box), { width: box.width, height: box.height });
  const routed = new Set(routable(part));
  for (const edge of routed) {
    edge.text = withShapes ? edgeLabel(edge) : "";
    const label = edge.text ? { width: textWidth(edge.text, "10px"), height: 11, labelpos: "r", labeloffset: 4 } : {};
    g.setEdge(id(edge.from), id(edge.to), { weight: edge.tensors.size > 0 ? 2 : 1, ...label });
  }
  dagre.layout(g);
  for (const box of part.boxes) {
    const { x, y } = g.node(id(box));
    Object.assign(box, { x: x - box.width / 2, y: y - box.height / 2 });
  }
  for (const edge of part.edges) {
    const { points, x, y, width } = g.edge(id(edge.from), id(edge.to)) ?? { points: directPoints(edge.from, edge.to) };
    Object.assign(edge, { points, direct: !routed.has(edge), labelAt: width ? { x: x - width / 2, y: y + 3 } : null });
  }
  return { ...part, width: g.graph().width, height: g.graph().height };
}

// routable returns the edges that dagre steers around boxes. Its time grows with their total length in ranks, so in a
// dense part the longest are left out, to be drawn directly.
function routable({ boxes, edges }) {
  const maxLength = 600;
  const rank = new Map(boxes.map((box) => [box, 0]));
  for (const { from, to } of edges.toSorted((a, b) => firstID(a.from) - firstID(b.from))) {
    if (firstID(from) < firstID(to)) rank.set(to, Math.max(rank.get(to), rank.get(from) + 1));
  }
  const length = ({ from, to }) => Math.max(Math.abs(rank.get(to) - rank.get(from)), 1);
  let sum = 0;
  return edges.toSorted((a, b) => length(a) - length(b)).filter((edge) => (sum += length(edge)) <= maxLength);
}

// directPoints leads from the bottom of one rectangle to the top of another.
function directPoints(from, to) {
  const start = { x: from.x + from.width / 2, y: from.y + from.height };
  const end = { x: to.x + to.width / 2, y: to.y };
  const lead = Math.min(gap, Math.abs(end.y - start.y) / 3);
  return [start, { x: start.x, y: start.y + lead }, { x: end.x, y: end.y - lead }, end];
}

// pack puts parts side by side in rows, the tallest first, and returns the size of the whole.
function pack(parts) {
  const area = parts.reduce((sum, part) => sum + (part.width + gap) * (part.height + gap), 0);
  const limit = Math.max(1.4 * Math.sqrt(area), ...parts.map((part) => part.width));
  const size = { width: 0, height: 0 };
  let [x, y] = [0, 0];
  for (const part of parts.sort((a, b) => b.height - a.height)) {
    if (x > 0 && x + part.width > limit) [x, y] = [0, size.height + gap];
    const points = part.edges.flatMap((edge) => (edge.labelAt ? [edge.labelAt, ...edge.points] : edge.points));
    for (const point of new Set([...part.boxes, ...points])) {
      point.x += x + margin;
      point.y += y + margin + titleHeight;
    }
    size.width = Math.max(size.width, x + part.width);
    size.height = Math.max(size.height, y + part.height);
    x += part.width + gap;
  }
  return size;
}

// setOpen folds or unfolds a scope, whose size then changes, and with it the layout of those around it.
function setOpen(scope, open) {
  if (scope.open === open) return;
  scope.open = open;
  for (let box = scope; box; box = box.parent) box.laidOut = false;
}

// bounds returns the rectangle of a visible box in the whole drawing.
function bounds(box) {
  const rectangle = { x: 0, y: 0, width: box.width, height: box.height };
  for (; box.parent; box = box.parent) {
    rectangle.x += box.x;
    rectangle.y += box.y;
  }
  return rectangle;
}
