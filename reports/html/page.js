// What both pages share. Their state lives in the URL's fragment, and text only ever enters as text nodes.
"use strict";

const byId = (id) => document.getElementById(id);
const search = document.querySelector("[name=q]");

function element(name, attributes = {}, ...children) {
  const made = document.createElement(name);
  for (const [key, value] of Object.entries(attributes)) made.setAttribute(key, value);
  made.append(...children);
  return made;
}

function decode(text) {
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
}

// Not URLSearchParams: ids have "+" and "=", and should stay readable.
function readState() {
  const pairs = location.hash.slice(1).split("&").map((part) => /^(\w+)=(.*)$/s.exec(part));
  return Object.fromEntries(pairs.filter(Boolean).map(([, key, value]) => [key, decode(value)]));
}

function fragmentOf(state) {
  const encode = (text) => encodeURIComponent(text.toWellFormed?.() ?? text).replace(/%(2F|3D|2C|2B|3A)/g, decode);
  const pairs = Object.entries(state).filter(([, value]) => value);
  return "#" + pairs.map(([key, value]) => `${key}=${encode(value)}`).join("&");
}

// It replaces the entry in the history, so that Back does not undo a search letter by letter.
function amendState(changes) {
  history.replaceState(null, "", fragmentOf({ ...readState(), ...changes }));
}

function matcherFor(query = "") {
  const words = query.toLowerCase().split(/\s+/).filter((word) => word && word !== "-");
  return (text) => words.every((word) => (word.startsWith("-") ? !text.includes(word.slice(1)) : text.includes(word)));
}

function moveFocus(selector, step) {
  const stops = [...document.querySelectorAll(selector)].filter((stop) => !stop.closest("[hidden]"));
  const here = stops.findIndex((stop) => stop.closest("details, tr").contains(document.activeElement));
  stops[Math.max(0, Math.min(stops.length - 1, here + step))]?.focus();
}

function start(render, stops) {
  addEventListener("hashchange", () => render(true));
  addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    if (event.target.matches("input[type=search], select")) {
      if (event.key === "Enter" && event.target === search) {
        event.preventDefault();
        moveFocus(stops, 1);
      }
    } else if (event.key === "/") {
      event.preventDefault();
      if (byId("filters").hidden) {
        amendState({ view: "cases" });
        render(false);
      }
      search.focus();
    } else if (event.key === "j" || event.key === "k") {
      moveFocus(stops, event.key === "j" ? 1 : -1);
    }
  });
  for (const control of document.querySelectorAll("#filters [name]")) {
    control.addEventListener("input", () => {
      amendState({ view: document.body.dataset.view, case: "", [control.name]: control.value });
      render(false);
    });
  }
  document.body.classList.add("scripted");
  render(true);
}
