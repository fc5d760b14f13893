// Builds a player in each replay that has none yet. All that it shows is in the page already.
document.querySelectorAll(".bt-replay:not([data-ready])").forEach((root) => {
  const stored = root.querySelector("script");
  if (!stored) return;
  root.dataset.ready = "";
  const { size, paths, boxes, listings, frames } = JSON.parse(stored.textContent);
  if (!frames.length) return;
  const [width, height, boxWidth, boxHeight] = size;
  const sentences = root.querySelectorAll("li");
  const add = (parent, tag, attributes = {}, text = "") => {
    const isDrawn = tag === "svg" || parent instanceof SVGElement;
    const child = isDrawn ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
    Object.entries(attributes).forEach(([name, value]) => child.setAttribute(name, value));
    child.textContent = text;
    return parent.appendChild(child);
  };
  const clip = (text, most) => (text.length > most ? text.slice(0, most - 1) + "…" : text);
  const inUnits = (n) => (n < 1024 ? n + " B" : n < 2 ** 20 ? (n / 1024).toFixed(1) + " KiB" : (n / 2 ** 20).toFixed(1) + " MiB");

  // JupyterLab would otherwise take the arrow keys for itself.
  const player = add(root, "div", { tabindex: -1, "data-lm-suppress-shortcuts": "true", style: "outline:none" });
  root.prepend(player);
  const bar = add(player, "div", { class: "bt-bar" });
  const back = add(bar, "button", {}, "◀ Back");
  const next = add(bar, "button", {}, "Next ▶");
  const slider = add(bar, "input", { type: "range", min: 0, max: frames.length - 1, "aria-label": "Frame" });
  const count = add(bar, "span", { class: "bt-count" });
  const says = add(player, "div", { class: "bt-says", "aria-live": "polite" });
  const panes = add(player, "div", { class: "bt-panes" });
  const side = add(panes, "div", { class: "bt-side" });
  const rows = Math.min(16, Math.max(...listings.map((lines) => lines.length)) + 1);
  const code = add(side, "div", { class: "bt-code", style: `height:${rows * 1.45}em` });
  const bytes = add(side, "div", { class: "bt-small" });
  const chart = add(side, "svg", { viewBox: `0 -3 ${frames.length} 46`, preserveAspectRatio: "none", width: "100%", height: 46, style: "height:46px" });
  add(side, "div", { class: "bt-small" }, "A purple label is a variable that holds a node. After a click, the keys ←\u00a0→ Home End work too.");
  const pane = add(panes, "div", { class: "bt-graph" });
  // It shrinks to fit the pane, but never below a size that can be read.
  const fit = `width:100%;height:auto;margin:auto;min-width:${0.8 * width}px;max-width:${1.15 * width}px`;
  const graph = add(pane, "svg", { viewBox: `0 0 ${width} ${height}`, style: fit, "aria-hidden": "true" });

  const most = Math.max(1, ...frames.map((frame) => frame[2]));
  const line = (end) => "M0 40" + frames.slice(0, end + 1).map((frame, n) => `V${40 - (40 * frame[2]) / most}H${n + 1}`).join("");
  add(chart, "path", { d: line(frames.length), opacity: 0.35, "vector-effect": "non-scaling-stroke" });
  const soFar = add(chart, "path", { style: "stroke:#2e9e5b;stroke-width:3", "vector-effect": "non-scaling-stroke" });

  const drawBox = (number, [state, title, detail, holders], marks) => {
    const [x, y] = boxes[number];
    const box = add(graph, "g", { class: `${state} ${marks}`, transform: `translate(${x} ${y})`, "data-box": number });
    add(box, "title", {}, `${title}: ${detail}` + (holders && `; held by ${holders}`));
    add(box, "rect", { width: boxWidth, height: boxHeight });
    add(box, "text", { x: boxWidth / 2, y: 16, style: "font-weight:bold" }, clip(title, 21));
    add(box, "text", { x: boxWidth / 2, y: 31 }, clip(detail, 27));
    if (holders) {
      const label = clip(holders, 21), wide = 6.7 * label.length + 10;
      add(box, "rect", { class: "bt-tag", x: boxWidth - wide + 4, y: boxHeight - 5, width: wide, height: 15 });
      add(box, "text", { x: boxWidth - wide / 2 + 4, y: boxHeight + 6 }, label);
    }
    return box;
  };
  const bringIntoView = (element) => {
    const inner = element.getBoundingClientRect(), outer = pane.getBoundingClientRect();
    pane.scrollTop += Math.max(0, inner.bottom + 24 - outer.bottom) + Math.min(0, inner.top - 24 - outer.top);
    pane.scrollLeft += Math.max(0, inner.right + 24 - outer.right) + Math.min(0, inner.left - 24 - outer.left);
  };

  let now = 0;
  const show = (wanted) => {
    now = Math.max(0, Math.min(frames.length - 1, wanted));
    const [listing, lineNumber, saved, changes, active, failed, cause] = frames[now];
    slider.value = now;
    count.textContent = `Frame ${now + 1} of ${frames.length}`;
    back.setAttribute("aria-disabled", now === 0);
    next.setAttribute("aria-disabled", now === frames.length - 1);
    says.innerHTML = (failed ? "✗ " : "") + sentences[now].innerHTML + " ";
    if (cause !== null) add(says, "button", {}, `Go to frame ${cause + 1}`).onclick = () => (show(cause), next.focus());
    bytes.textContent = `Saved tensors: ${inUnits(saved)}`;
    soFar.setAttribute("d", line(now));

    code.replaceChildren();
    listings[listing].forEach(([number, text]) =>
      add(code, "div", { class: number === lineNumber ? "bt-now" : "" }, `${String(number).padStart(3)} ${text}`));
    code.scrollTop = (code.querySelector(".bt-now")?.offsetTop ?? 0) - code.clientHeight / 2;

    if (!boxes.length) return;
    const before = Object.assign({}, ...frames.slice(0, now).map((frame) => frame[3]));
    const looks = { ...before, ...changes };
    const present = Object.keys(looks).filter((number) => looks[number]);
    graph.replaceChildren();
    present.forEach((number) => boxes[number][2].forEach(([source, path]) => looks[source] && add(graph, "path", { d: paths[path] })));
    const taken = new Set(present.map((number) => String(boxes[number].slice(0, 2))));
    Object.keys(changes).filter((number) => !changes[number] && !taken.has(String(boxes[number].slice(0, 2))))
      .forEach((number) => drawBox(number, ["gone", before[number][1], "gone", ""], ""));
    present.forEach((number) => drawBox(number, looks[number], +number !== active ? "" : failed ? "failed" : "active"));
    const focus = graph.querySelector(`[data-box="${active ?? Object.keys(changes).pop()}"]`);
    if (focus) bringIntoView(focus);
  };

  back.onclick = () => show(now - 1);
  next.onclick = () => show(now + 1);
  slider.oninput = () => show(+slider.value);
  player.onkeydown = (event) => {
    const wanted = { ArrowLeft: now - 1, ArrowRight: now + 1, Home: 0, End: frames.length }[event.key];
    if (wanted === undefined) return;
    event.preventDefault();
    event.stopPropagation();
    show(wanted);
  };
  show(0);
});
