"use strict";
// Hover, zoom and search. Frames come in depth-first order; their places are in percent.
const byId = (id) => document.getElementById(id);
const SLACK = 1e-5;
const frames = Array.from(byId("frames").children, (node) => ({
  node,
  name: node.lastChild.textContent,
  left: parseFloat(node.getAttribute("x")),
  width: parseFloat(node.getAttribute("width")),
  y: parseFloat(node.getAttribute("y")),
}));
const hint = byId("details").textContent;
let focus = frames[0];

function holds(outer, inner) {
  return inner.y <= outer.y && inner.left > outer.left - SLACK &&
    inner.left + inner.width < outer.left + outer.width + SLACK;
}

function zoom(target) {
  focus = target;
  byId("reset").hidden = focus === frames[0];
  for (const frame of frames) {
    const inside = holds(focus, frame);
    const above = !inside && holds(frame, focus);
    const left = above ? 0 : (100 * (frame.left - focus.left)) / focus.width;
    const width = above ? 100 : (100 * frame.width) / focus.width;
    frame.node.style.display = inside || above ? "" : "none";
    frame.node.classList.toggle("above", above);
    frame.node.classList.toggle("narrow", (width * window.innerWidth) / 100 < 24);
    frame.node.setAttribute("x", left + "%");
    frame.node.setAttribute("width", width + "%");
  }
}

// A name matches as plain text, so that operator[] can be typed, or as a regular expression.
function search(text) {
  let pattern = null;
  try {
    pattern = new RegExp(text, "i");
  } catch {}
  let covered = 0;
  let end = 0;
  for (const frame of frames) {
    const matches = Boolean(text && (frame.name.includes(text) || pattern?.test(frame.name)));
    frame.node.classList.toggle("match", matches);
    if (matches && frame.left > end - SLACK) {
      covered += frame.width;
      end = frame.left + frame.width;
    }
  }
  byId("matched").textContent = text ? `Matched ${covered.toFixed(2)}%` : "";
}

for (const frame of frames) {
  frame.node.onclick = () => zoom(frame);
  frame.node.onmouseenter = () => (byId("details").textContent = frame.node.firstChild.textContent);
  frame.node.onmouseleave = () => (byId("details").textContent = hint);
}
byId("reset").onclick = () => zoom(frames[0]);
byId("search").oninput = () => search(byId("search").value);
window.onscroll = () => byId("head").setAttribute("transform", `translate(0 ${window.scrollY})`);
window.onload = () => window.scrollTo(0, frames[0].y + window.innerHeight);
window.onresize = () => zoom(focus);
window.onkeydown = (event) => {
  if (event.key === "Escape") {
    search((byId("search").value = ""));
    zoom(frames[0]);
  } else if (event.key === "/" && event.target !== byId("search")) {
    event.preventDefault();
    byId("search").focus();
  }
};
zoom(focus);
