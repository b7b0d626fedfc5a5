{
  const embedded = (id) => JSON.parse(document.getElementById(id).textContent);
  // On a touch screen a drag must scroll the page, so zooming is left to the buttons.
  const touch = matchMedia("(pointer: coarse)").matches;
  const config = {
    responsive: true,
    displaylogo: false,
    showTips: false,
    // Plotly's own set has a button that uploads the figure.
    modeBarButtons: [["zoom2d", "pan2d", "zoomIn2d", "zoomOut2d", "resetScale2d", "toImage"]],
    displayModeBar: touch || "hover",
  };
  for (const [id, figure] of Object.entries(embedded("figures"))) {
    const layout = {template: embedded("figure-style"), dragmode: touch ? false : "zoom", ...figure.layout};
    Plotly.newPlot(id, figure.data, layout, config);
  }
}
