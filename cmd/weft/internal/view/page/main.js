// The page's state, and what the reader can do to it.

const byID = (id) => document.getElementById(id);
const graphs = JSON.parse(byID("data").textContent);
const canvas = byID("canvas");
const camera = { x: 0, y: 0, scale: 1 };
const state = { nodes: [], root: null, selected: null, palette: null };

function moveCamera(change) {
  const { x, y, scale } = Object.assign(camera, change);
  byID("scene").setAttribute("transform", `translate(${x} ${y}) scale(${scale})`);
}

// fit shows the whole drawing, or its start if that would take a smaller scale than the least given.
function fit(least = 0) {
  const { width, height } = state.root;
  const scale = Math.max(Math.min(canvas.clientWidth / width, canvas.clientHeight / height, 1.25), least);
  const start = state.root.children.reduce((top, box) => (top.y <= box.y ? top : box), { y: Infinity });
  const overflows = width * scale > canvas.clientWidth + 1 || height * scale > 2 * canvas.clientHeight;
  const middle = overflows ? start.x + start.width / 2 : width / 2;
  moveCamera({
    scale,
    x: canvas.clientWidth / 2 - middle * scale,
    y: Math.max((canvas.clientHeight - height * scale) / 2, 0),
  });
}

const readableScale = 0.75;

function draw() {
  layOut(state.root, byID("shapes").checked);
  const palettes = {
    kind: kindPalette,
    device: () => devicePalette(state.nodes),
    time: () => timePalette(visibleBoxes(state.root)),
  };
  state.palette = palettes[byID("colour").value]();
  const drawing = document.createDocumentFragment();
  drawScope(drawing, state.root, state.palette);
  byID("drawing").replaceChildren(drawing);
  select(state.selected);
}

// rebuild makes the boxes anew, with the same scopes open as before.
function rebuild() {
  const wasOpen =
    state.root &&
    new Set(
      visibleBoxes(state.root)
        .filter((box) => box.open)
        .map((box) => box.path),
    );
  for (const node of state.nodes) node.box = null;
  const shown = state.nodes.filter((node) => !node.constant || byID("constants").checked);
  state.root = buildTree(shown);
  connect(shown, byID("control").checked);
  const reopen = (scope) =>
    scope.children
      .filter((box) => !box.node && wasOpen.has(box.path))
      .forEach((box) => {
        box.open = true;
        reopen(box);
      });
  if (wasOpen) reopen(state.root);
  else openOverview(state.root);
  draw();
}

function showGraph(index) {
  const { nodes } = graphs[index];
  if (!nodes[0]?.readers) prepare(nodes);
  Object.assign(state, { nodes, root: null, selected: null });
  byID("graphs").value = index;
  byID("search").value = "";
  const timed = nodes.some((node) => node.time > 0);
  byID("colour").querySelector("[value=time]").disabled = !timed;
  if (timed || byID("colour").value === "time") byID("colour").value = timed ? "time" : "kind";
  rebuild();
  fit(readableScale);
}

const actions = {
  // reveal unfolds the scopes around a node, and moves it to the middle.
  reveal(node) {
    if (!node.box) {
      byID("constants").checked = true;
      rebuild();
    }
    for (let scope = node.box.parent; scope; scope = scope.parent) setOpen(scope, true);
    state.selected = node;
    draw();
    const { x, y, width, height } = bounds(node.box);
    const scale = Math.max(camera.scale, 1);
    moveCamera({
      scale,
      x: canvas.clientWidth / 2 - (x + width / 2) * scale,
      y: canvas.clientHeight / 2 - (y + height / 2) * scale,
    });
  },
  opener(name) {
    const index = graphs.findIndex((graph) => graph.function === name);
    return index < 0 ? undefined : () => showGraph(index);
  },
};

// matches returns the nodes in whose name, op or port each word of the search occurs, an exact name first and
// constants last.
function matches() {
  const query = byID("search").value.trim();
  const words = query.toLowerCase().split(/\s+/);
  const found = state.nodes.filter(({ name, op, port }) =>
    words.every((word) => `${name} ${op} ${port ?? ""}`.toLowerCase().includes(word)),
  );
  return found.sort((a, b) => (b.name === query) - (a.name === query) || a.constant - b.constant);
}

// select shows a node's details, or for null the matches of the search or else an overview.
function select(node) {
  state.selected = node;
  canvas.querySelector(".selected")?.classList.remove("selected");
  byID("overlay").replaceChildren();
  if (node?.box) {
    shownAs(node.box).element.classList.add("selected");
    drawNeighbours(byID("overlay"), node);
  }
  const panel = byID("details");
  panel.replaceChildren();
  if (node) showNode(panel, node, actions);
  else if (byID("search").value.trim()) showMatches(panel, matches(), actions);
  else showOverview(panel, state.nodes, state.palette.legend, actions);
}

// activate selects an operation, or folds or unfolds a scope while keeping the middle of its top where it is.
function activate(element) {
  const box = boxOfElement.get(element.closest(".box"));
  if (!box || box.node) return select(box?.node ?? null);
  const before = bounds(box);
  setOpen(box, !box.open);
  draw();
  const after = bounds(box);
  const shift = { x: before.x + before.width / 2 - after.x - after.width / 2, y: before.y - after.y };
  moveCamera({ x: camera.x + shift.x * camera.scale, y: camera.y + shift.y * camera.scale });
  if (!box.open && box.element.getBoundingClientRect().top < canvas.getBoundingClientRect().top) {
    moveCamera({ y: canvas.clientHeight / 2 - after.y * camera.scale });
  }
  box.element.focus({ preventScroll: true });
}

function foldAll() {
  for (const box of visibleBoxes(state.root)) {
    if (!box.node) setOpen(box, false);
  }
  draw();
  fit(readableScale);
}

// unfoldLevel opens the folded scopes in view. Many would take long to lay out, so it stops after a while, with the
// first of them open; pressing again goes on.
function unfoldLevel() {
  const deadline = performance.now() + 1500;
  const folded = visibleBoxes(state.root).filter((box) => !box.node && !box.open);
  for (const box of folded.sort((a, b) => a.depth - b.depth)) {
    setOpen(box, true);
    layOut(box, byID("shapes").checked);
    if (performance.now() > deadline) break;
  }
  draw();
  fit(readableScale);
}

canvas.onpointerdown = (down) => {
  const start = { ...camera };
  let dragged = false;
  canvas.setPointerCapture(down.pointerId);
  canvas.onpointermove = (move) => {
    const [dx, dy] = [move.clientX - down.clientX, move.clientY - down.clientY];
    dragged ||= Math.hypot(dx, dy) > 4;
    if (dragged) moveCamera({ x: start.x + dx, y: start.y + dy });
  };
  canvas.onpointerup = canvas.onpointercancel = (up) => {
    canvas.onpointermove = canvas.onpointerup = canvas.onpointercancel = null;
    if (!dragged && up.type === "pointerup" && down.button === 0) activate(down.target);
  };
};
canvas.addEventListener(
  "wheel",
  (event) => {
    event.preventDefault();
    const { left, top } = canvas.getBoundingClientRect();
    const [x, y] = [event.clientX - left, event.clientY - top];
    const rate = event.ctrlKey ? 0.01 : 0.002; // A pinch comes as a wheel with the control key.
    const scale = Math.min(Math.max(camera.scale * Math.exp(-event.deltaY * rate), 0.002), 4);
    moveCamera({
      scale,
      x: x - ((x - camera.x) * scale) / camera.scale,
      y: y - ((y - camera.y) * scale) / camera.scale,
    });
  },
  { passive: false },
);
document.onkeydown = (event) => {
  if (event.key === "Escape") select(null);
  if (event.key === "Enter" && canvas.contains(event.target)) activate(event.target);
  if (event.target === byID("search")) {
    const found = event.key === "Enter" ? matches() : [];
    if (found.length > 0) actions.reveal(found[(found.indexOf(state.selected) + 1) % found.length]);
  } else if (event.key === "/") {
    event.preventDefault();
    byID("search").select();
  }
};
byID("search").oninput = () => select(null);
byID("graphs").onchange = (event) => showGraph(Number(event.target.value));
byID("colour").onchange = draw;
for (const id of ["shapes", "constants", "control"]) {
  byID(id).onchange = () => {
    rebuild();
    if (state.selected?.box) actions.reveal(state.selected);
    else fit(readableScale);
  };
}
byID("unfold").onclick = unfoldLevel;
byID("fold").onclick = foldAll;
byID("fit").onclick = () => fit();

graphs.forEach((graph, index) =>
  byID("graphs").add(new Option(graph.function ? `function ${graph.title}` : graph.title, index)),
);
showGraph(0);
