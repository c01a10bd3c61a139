// The side panel. Text from the model is only ever set as textContent.

const maxRows = 100;

function html(parent, tag, text = "", className = "") {
  return parent.appendChild(Object.assign(document.createElement(tag), { textContent: text, className }));
}

// section lists rows, each with a text, and perhaps a note and an action that makes the text a link.
function section(panel, title, rows) {
  if (rows.length === 0) return;
  html(panel, "h3", title);
  for (const { text, note, action, colour } of rows.slice(0, maxRows)) {
    const row = html(panel, "p");
    if (colour) paint(html(row, "span", "", "swatch"), colour);
    Object.assign(html(row, action ? "button" : "span", text, action ? "link" : ""), { onclick: action });
    if (note) html(row, "small", ` ${note}`);
  }
  if (rows.length > maxRows) html(panel, "small", `and ${rows.length - maxRows} more`);
}

// The functions below take the actions that links lead to: reveal(node), and opener(name) for a function's graph.

function nodeRow(actions, node, note) {
  return { text: shorten(node.name, 40), note, action: () => actions.reveal(node) };
}

function showNode(panel, node, actions) {
  html(panel, "h2", node.name);
  section(panel, "Op", [{ text: node.op }]);
  section(panel, node.role, node.port ? [{ text: node.port }] : []);
  section(panel, "Device", node.device ? [{ text: node.device }] : []);
  section(panel, "Time", node.time ? [{ text: formatTime(node.time) }] : []);
  const rows = (edges, end, control) =>
    edges.filter((edge) => edge.control === control).map((edge) => nodeRow(actions, edge[end], edge.shape));
  section(panel, "Inputs", rows(node.sources, "from", false));
  section(panel, "Waits for", rows(node.sources, "from", true));
  section(
    panel,
    "Outputs",
    (node.outputs ?? []).map((text) => ({ text })),
  );
  section(panel, "Read by", rows(node.readers, "to", false));
  section(panel, "Runs before", rows(node.readers, "to", true));
  section(
    panel,
    "Calls",
    (node.calls ?? []).map((text) => ({ text, action: actions.opener(text) })),
  );
  section(
    panel,
    "Attributes",
    (node.attrs ?? []).map(([text, note]) => ({ text, note })),
  );
}

function showMatches(panel, matches, actions) {
  html(panel, "h2", matches.length === 1 ? "1 match" : `${matches.length} matches`);
  section(
    panel,
    "Operations",
    matches.map((node) => nodeRow(actions, node, node.op)),
  );
}

function showOverview(panel, nodes, legend, actions) {
  html(panel, "h2", `${nodes.length} operations`);
  html(
    panel,
    "small",
    "Click a scope to fold or unfold it, and an operation for its details. Drag to move, scroll to zoom.",
  );
  section(
    panel,
    "Colours",
    legend.map((colour) => ({ text: colour.label, colour })),
  );
  for (const role of ["input", "output"]) {
    const ports = nodes.filter((node) => node.role === role);
    section(
      panel,
      `${role}s`,
      ports.map((node) => ({ ...nodeRow(actions, node, node.outputs?.[0]), text: node.port || node.name })),
    );
  }
  const slowest = nodes
    .filter((node) => node.time > 0)
    .sort((a, b) => b.time - a.time)
    .slice(0, 10);
  section(
    panel,
    "Slowest",
    slowest.map((node) => nodeRow(actions, node, formatTime(node.time))),
  );
}
