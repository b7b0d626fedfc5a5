{
  const PAGE = 10, FEW = 25;
  const $ = (id) => document.getElementById(id);
  const cards = [...document.querySelectorAll(".event")];
  const kinds = [...document.querySelectorAll("#filters [name=kind]")];
  const texts = new Map(cards.map((card) => [card, searchable(card)]));
  let most = PAGE;
  // A place on the timeline, which is a UTC time or a snapshot's number. Plotly may leave out the hour.
  const number = (x) => typeof x === "string" ? Date.parse(`${x.length > 10 ? x : `${x} 00:00`}`.replace(" ", "T").replace(/Z?$/, "Z")) : x;

  function searchable(card) {
    const parts = [card.id];
    const walker = document.createTreeWalker(card, NodeFilter.SHOW_TEXT);
    while (walker.nextNode()) {
      if (!walker.currentNode.parentElement.closest("dt, .key, .related")) parts.push(walker.currentNode.data);
    }
    return parts.join(" ").toLowerCase();
  }

  function update() {
    const words = $("search").value.toLowerCase().split(/\s+/);
    const chosen = kinds.filter((box) => box.checked).map((box) => box.value);
    const least = $("least").valueAsNumber;
    const matching = [...$("event-list").children].filter((card) =>
      (!chosen.length || chosen.includes(card.dataset.kind))
      && !(Number(card.dataset.score) < least)
      && words.every((word) => texts.get(card).includes(word)));
    const shown = new Set(matching.length <= FEW ? matching : matching.slice(0, most));
    for (const card of cards) card.hidden = !shown.has(card);
    const count = (number) => number.toLocaleString("en");
    $("matching").textContent = matching.length === cards.length ? ""
      : matching.length ? `Matching: ${count(matching.length)} of ${count(cards.length)}.` : "No event matches. Long lists are cut short here; events.json has more.";
    $("more").hidden = matching.length === shown.size;
    $("more").textContent = `Show the other ${count(matching.length - shown.size)}`;
  }

  function refilter() {
    most = PAGE;
    const byTime = (a, b) => a.dataset.when - b.dataset.when;
    $("event-list").append(...($("order").value === "time" ? [...cards].sort(byTime) : cards));
    update();
  }

  function reveal(id) {
    const card = cards.find((card) => card.id === id);
    if (!card) return;
    if (card.hidden) {
      $("filters").reset();
      refilter();
      most = Math.max(PAGE, cards.indexOf(card) + 1);
      update();
    }
    for (const other of cards) other.classList.toggle("chosen", other === card);
    card.open = true;
    card.scrollIntoView();
    card.querySelector("summary").focus({preventScroll: true});
  }

  // Zooms to an event, with as much again on either side.
  function locate(id) {
    const timeline = $("timeline"), axis = timeline.layout.xaxis;
    const trace = timeline.data.find((trace) => trace.customdata?.includes(id));
    if (!trace) return;
    const dated = axis.type === "date";
    const all = timeline.data[0].x, at = trace.customdata.indexOf(id);
    const [start, end] = [trace.x[at], trace.meta.ends[at]].map(number);
    const [first, last] = [all[0], all.at(-1)].map(number);
    const step = (last - first) / Math.max(1, all.length - 1) || 1, margin = Math.max(end - start, 8 * step);
    const range = [Math.min(start, Math.max(first, start - margin)) - step / 2, Math.min(Math.max(last, end), end + margin) + step / 2];
    const place = (x) => dated ? new Date(x).toISOString() : x;
    const outline = {
      name: "located", type: "rect", x0: place(start), x1: place(end), y0: 0, y1: 1, yref: "paper",
      line: {color: trace.marker.color, width: 1, dash: "dot"},
    };
    const shapes = [...timeline.layout.shapes.filter((shape) => shape.name !== outline.name), outline];
    Plotly.relayout(timeline, {"xaxis.range": range.map(place), shapes});
  }

  // Each panel's scale follows what is in view, so that zooming away from a peak shows the rest.
  function rescale(change) {
    if (!Object.keys(change).some((name) => name.startsWith("xaxis"))) return;
    const {data, layout} = $("timeline"), [from, to] = layout.xaxis.range.map(number), scales = {};
    for (const axis of new Set(data.map((trace) => trace.yaxis))) {
      const values = data.filter((trace) => trace.yaxis === axis)
        .flatMap(({x, y}) => y.filter((value, at) => value !== null && number(x[at]) >= from && number(x[at]) <= to));
      const low = Math.min(...values), high = Math.max(...values), room = (high - low) / 10;
      const name = axis.replace("y", "yaxis");
      if (room > 0 && !layout.xaxis.autorange) scales[`${name}.range`] = [low - room, high + room];
      else scales[`${name}.autorange`] = true;
    }
    Plotly.relayout("timeline", scales);
  }

  $("timeline")?.on("plotly_relayout", rescale);

  if (cards.length) {
    $("filters").hidden = false;
    $("filters").addEventListener("input", refilter);
    $("filters").addEventListener("submit", (event) => event.preventDefault());
    $("more").addEventListener("click", () => { most = Infinity; update(); });
    $("event-list").addEventListener("click", (event) => {
      const link = event.target.closest("a");
      if (link?.matches(".locate")) locate(link.closest(".event").id.slice("event-".length));
      else if (link) reveal(link.hash.slice(1));
    });
    addEventListener("hashchange", () => reveal(location.hash.slice(1)));
    $("timeline")?.on("plotly_click", ({points: [{customdata}]}) => {
      if (!customdata) return;
      location.hash = `event-${customdata}`;
      reveal(`event-${customdata}`);
    });
    update();
    reveal(location.hash.slice(1));
  }
}
