// Boxes and edges as SVG. Text from the model is only ever set as textContent.

const boxOfElement = new WeakMap();

function svg(parent, tag, attributes, text) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  if (text !== undefined) element.textContent = text;
  return parent.appendChild(element);
}

// A palette gives each box a hue and a strength from 0 to 1, and explains them in a legend.
const grey = { hue: 220, strength: 0 };

function kindPalette() {
  const kinds = [
    ["input or output", 145, (node) => node.role],
    ["product or convolution", 215, isProduct],
    ["activation", 15, (node) => /^(.*Relu6?|Elu|Selu|Sigmoid|Tanh|.*Softmax|Softplus|Softsign|Erf)$/.test(node.op)],
    ["pooling or normalisation", 185, (node) => /Pool|Norm|^LRN|^Mean$/.test(node.op)],
    [
      "call or control flow",
      280,
      (node) => node.calls || /^(Ref)?(Switch|Merge|Enter|Exit|NextIteration|LoopCond)$/.test(node.op),
    ],
    ["constant or state", 45, (node) => node.constant || /Variable|VarHandle|Assign|Apply|Table|Queue/.test(node.op)],
  ].map(([label, hue, matches]) => ({ label, hue, strength: 1, matches }));
  const of = ({ main, node = main }) => (node && kinds.find((kind) => kind.matches(node))) ?? grey;
  return { legend: kinds, of };
}

function devicePalette(nodes) {
  const devices = [...new Set(nodes.map((node) => node.device).filter(Boolean))].sort();
  const colours = new Map(devices.map((label, i) => [label, { label, hue: (215 + 137 * i) % 360, strength: 1 }]));
  return {
    legend: [...colours.values(), { ...grey, label: "none, or several" }],
    of: (box) => colours.get(box.device) ?? grey,
  };
}

function timePalette(boxes) {
  const most = boxes.reduce((time, box) => (box.open ? time : Math.max(time, box.time)), 1);
  const of = ({ time }) =>
    time > 0 ? { hue: 50 - 50 * (time / most), strength: 0.25 + 0.75 * Math.sqrt(time / most) } : grey;
  const legend = [most, most / 4].map((time) => ({ label: formatTime(time), ...of({ time }) }));
  return { legend: [...legend, { ...grey, label: "fused into another op, folded or not run" }], of };
}

function paint(element, { hue, strength }) {
  element.style.setProperty("--hue", hue);
  element.style.setProperty("--chroma", `${8 + 87 * strength}%`);
}

// curve rounds the corners of a line through points.
function curve(points) {
  const at = ({ x, y }) => `${x.toFixed(1)} ${y.toFixed(1)}`;
  const between = (a, b) => at({ x: (a.x + b.x) / 2, y: (a.y + b.y) / 2 });
  const bends = points
    .slice(1, -1)
    .map((point, i) => `L${between(points[i], point)}Q${at(point)} ${between(point, points[i + 2])}`);
  return `M${at(points[0])}${bends.join("")}L${at(points.at(-1))}`;
}

function drawEdge(parent, points, kind) {
  svg(parent, "path", { class: `edge ${kind}`, d: curve(points) });
}

// drawScope draws what is inside an open scope.
function drawScope(parent, scope, palette) {
  for (const edge of scope.edges.values()) {
    drawEdge(parent, edge.points, `${edge.tensors.size > 0 ? "data" : "control"}${edge.direct ? " direct" : ""}`);
  }
  for (const { labelAt, text } of scope.edges.values()) {
    if (labelAt) svg(parent, "text", { class: "shape", x: labelAt.x, y: labelAt.y }, text);
  }
  for (const box of scope.children) drawBox(parent, box, palette);
}

function drawBox(parent, box, palette) {
  const { width, height } = box;
  const state = box.node ? "op" : box.open ? "open" : "folded";
  const group = svg(parent, "g", {
    class: `box ${state}`,
    transform: `translate(${box.x} ${box.y})`,
    tabindex: 0,
    role: "button",
  });
  boxOfElement.set(group, box);
  box.element = group;
  const rect = svg(group, "rect", { width, height, rx: box.node ? 5 : 10 });
  paint(rect, palette.of(box));
  svg(rect, "title", {}, box.path);
  // A short arrow stands for the edges that cross the border of the enclosing scope.
  const stub = (y) =>
    drawEdge(
      group,
      [
        { x: 12, y },
        { x: 12, y: y + 13 },
      ],
      "stub",
    );
  if (box.entered) stub(-13);
  if (box.left) stub(height);
  const [title, note] = caption(box);
  if (box.open) {
    svg(group, "text", { class: "title", x: 10, y: 18 }, title);
    drawScope(group, box, palette);
  } else {
    svg(group, "text", { class: "title", x: width / 2, y: height / 2 - 3 }, title);
    svg(group, "text", { class: "note", x: width / 2, y: height / 2 + 12 }, note);
  }
}

// shownAs returns the box that stands for another: itself, or the outermost folded scope around it.
function shownAs(box) {
  let shown = box;
  for (let scope = box.parent; scope; scope = scope.parent) {
    if (!scope.open) shown = scope;
  }
  return shown;
}

// drawNeighbours joins a node straight to those that it reads and that read it, across scopes.
function drawNeighbours(parent, node) {
  for (const { from, to, control } of [...node.sources, ...node.readers]) {
    const ends = from.box && to.box ? [shownAs(from.box), shownAs(to.box)] : [];
    if (ends[0] !== ends[1])
      drawEdge(parent, directPoints(bounds(ends[0]), bounds(ends[1])), control ? "control" : "data");
  }
}
