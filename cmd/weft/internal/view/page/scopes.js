// A graph as a tree of boxes. A box is an operation, which has a node, or a scope, which has children.

// Laying out a scope takes more than linear time, so a larger one than this is cut into runs of consecutive children.
const maxChildren = 100;
const maxDepth = 24;

// prepare gives each node its position, the nodes that it reads and those that read it.
function prepare(nodes) {
  nodes.forEach((node, id) => Object.assign(node, { id, sources: [], readers: [], time: node.time ?? 0 }));
  for (const node of nodes) {
    const links = [...(node.inputs ?? []), ...(node.control ?? []).map((id) => [id, -1])];
    for (const [id, index] of links) {
      const edge = { from: nodes[id], to: node, control: index < 0, shape: nodes[id].outputs?.[index] };
      node.sources.push(edge);
      edge.from.readers.push(edge);
    }
  }
  const passes = new Set(["Const", "VarHandleOp", "VariableV2", "Variable", "ReadVariableOp", "Identity"]);
  for (const node of nodes) {
    const inputs = node.sources.filter((edge) => !edge.control);
    node.constant =
      !node.role && passes.has(node.op) && node.readers.length > 0 && inputs.every((edge) => edge.from.constant);
  }
}

function newScope(label, path) {
  return { label, path, children: [], byLabel: new Map(), open: false };
}

// buildTree returns the root of the given nodes' boxes, and sets each node's box.
function buildTree(nodes) {
  const root = newScope("", "");
  const scopeOf = new Map();
  // Inputs and outputs stand outside their scopes, unless they would crowd the drawing.
  const ports = nodes.filter((node) => node.role);
  const outside = new Set(ports.length <= maxChildren / 8 ? ports : []);
  for (const node of nodes) {
    const parts = outside.has(node) ? [node.name] : node.name.split("/");
    let scope = root;
    for (const part of parts.slice(0, Math.min(parts.length - 1, maxDepth))) {
      if (!scope.byLabel.has(part)) {
        scope.byLabel.set(part, newScope(part, scope.path + part + "/"));
        scope.children.push(scope.byLabel.get(part));
      }
      scope = scope.byLabel.get(part);
    }
    scopeOf.set(node, scope);
  }
  for (const [node, scope] of scopeOf) {
    const label = node.name.slice(scope.path.length);
    node.box = { label, path: node.name, node };
    // An operation "w" belongs with "w/read".
    ((!outside.has(node) && scope.byLabel.get(label)) || scope).children.push(node.box);
  }
  root.children = root.children.map(simplify);
  split(root);
  root.open = true;
  total(root, null);
  return root;
}

// simplify merges each scope that has one child with that child.
function simplify(box) {
  if (box.node) return box;
  box.children = box.children.map(simplify);
  if (box.children.length === 1) {
    const [child] = box.children;
    child.label = child.path.slice(box.path.length - box.label.length - 1).replace(/\/$/, "");
    return child;
  }
  split(box);
  return box;
}

function firstID(box) {
  return (box.first ??= box.node?.id ?? box.children.reduce((id, child) => Math.min(id, firstID(child)), Infinity));
}

function split(scope) {
  scope.children.sort((a, b) => firstID(a) - firstID(b));
  while (scope.children.length > maxChildren) {
    const notable = scope.children.filter((box) => box.node?.role || (box.children && !box.ends));
    const kept = notable.length <= maxChildren / 4 ? notable : [];
    const rest = scope.children.filter((box) => !kept.includes(box));
    const size = Math.min(Math.max(Math.ceil(Math.sqrt(rest.length)), 25), maxChildren);
    scope.children = kept;
    for (let i = 0; i < rest.length; i += size) {
      const children = rest.slice(i, i + size);
      const ends = [children[0].ends?.[0] ?? children[0].label, children.at(-1).ends?.[1] ?? children.at(-1).label];
      const label = ends.map((end) => shorten(end, 18)).join(" … ");
      scope.children.push({ label, ends, path: `${scope.path}${ends[0]} … ${ends[1]}`, children, open: false });
    }
  }
}

function isProduct(node) {
  return /MatMul|Conv\dD|DepthwiseConv|Einsum|LSTM|GRU/.test(node.op);
}

// total links each box to its parent, and adds up what is inside it. A scope with one product is named after it.
function total(box, parent) {
  Object.assign(box, { parent, depth: parent ? parent.depth + 1 : 0 });
  if (box.node) {
    const { time, device = "" } = box.node;
    return Object.assign(box, { count: 1, time, device, products: isProduct(box.node) ? 1 : 0 });
  }
  Object.assign(box, { count: 0, time: 0, products: 0, edges: new Map() });
  for (const child of box.children) {
    total(child, box);
    box.device = box.count === 0 || box.device === child.device ? child.device : null;
    box.count += child.count;
    box.time += child.time;
    box.products += child.products;
    if (child.products > 0) box.main = box.products === 1 ? (child.node ?? child.main) : null;
  }
}

// connect gives each edge to the innermost scope that holds both its ends, as an edge between two of its children. The
// boxes further in are marked as entered or left.
function connect(nodes, withControl) {
  for (const edge of nodes.flatMap((node) => node.sources)) {
    if (!edge.from.box || edge.from === edge.to || (edge.control && !withControl)) continue;
    let [from, to] = [edge.from.box, edge.to.box];
    while (from.parent !== to.parent) {
      if (from.depth >= to.depth) {
        from.left ||= !edge.control;
        from = from.parent;
      } else {
        to.entered ||= !edge.control;
        to = to.parent;
      }
    }
    const key = `${firstID(from)} ${firstID(to)}`;
    if (!from.parent.edges.has(key)) from.parent.edges.set(key, { from, to, tensors: new Map() });
    if (!edge.control) from.parent.edges.get(key).tensors.set(`${edge.from.id} ${edge.shape}`, edge.shape);
  }
}

// visibleBoxes lists the boxes whose scopes are all open.
function visibleBoxes(scope) {
  return scope.children.flatMap((box) => (box.open ? [box, ...visibleBoxes(box)] : [box]));
}

// openOverview opens scopes, a whole level at a time, for as long as the drawing stays small.
function openOverview(root) {
  const few = 12;
  const many = 40;
  for (;;) {
    const boxes = visibleBoxes(root).filter((box) => !box.open);
    const folded = boxes.filter((box) => !box.node);
    const dominant = folded.find((box) => box.count > 0.6 * root.count);
    const after = folded.reduce((sum, box) => sum + box.children.length - 1, boxes.length);
    const chosen = dominant ? [dominant] : boxes.length < few && after <= many ? folded : [];
    if (chosen.length === 0) return;
    for (const box of chosen) box.open = true;
  }
}

// shorten cuts the start off a long name, since its end says the most.
function shorten(text, length) {
  return text.length > length ? "…" + text.slice(1 - length) : text;
}
