const rows = [...byId("rows").rows].map((row) => ({ row, text: row.textContent.toLowerCase() }));

function render(isNavigation) {
  const state = readState();
  const matches = matcherFor(state.q);
  const linked = byId(`case=${state.case}`);
  byId("differences").checked = !state.all;
  if (isNavigation) search.value = state.q ?? "";
  for (const { row, text } of rows) {
    row.hidden = row !== linked && !((state.all || row.dataset.shift !== "same") && matches(text));
  }
  byId("shown").value = `${rows.filter(({ row }) => !row.hidden).length} of ${rows.length} cases`;
  if (isNavigation) linked?.querySelector("a").focus();
}

byId("differences").addEventListener("change", (event) => {
  amendState({ all: event.target.checked ? "" : "1", case: "" });
  render(false);
});
byId("filters").hidden = false;
start(render, "#rows a");
