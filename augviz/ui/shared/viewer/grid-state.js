/**
 * Return everything that the grid shows. A frame from the server leaves out what has not changed,
 * so that is taken from the old state.
 */
export function nextGridState(old, frame, sheets, view, exact) {
  const side = (name, shapes) =>
    sheets[name] &&
    {
      sheet: sheets[name],
      tint: sheets[`${name}Tint`],
      shapes,
      boxes: view.layers.includes("boxes"),
    };
  const source = side("before", frame.shapesBefore) ?? old.source;
  const withWindows = (windows, index) => [...(source.shapes[index] ?? []), ...windows];
  return {
    ...view,
    tiles: frame.tiles,
    views: frame.views,
    captions: frame.captions.length ? frame.captions : old.captions,
    captionsBefore: frame.captionsBefore ?? old.captionsBefore,
    blends: frame.blends,
    blendsBefore: frame.blendsBefore ?? old.blendsBefore,
    exact,
    key: frame.before,
    source,
    before: frame.windows?.length ? { ...source, shapes: frame.windows.map(withWindows) } : source,
    after: side("after", frame.shapesAfter),
    legend: frame.legend ?? old.legend,
  };
}

/** Free the bitmaps that only the old state used. */
export function release(old, gridState) {
  for (const stale of [old?.after, old?.source !== gridState.source && old?.source]) {
    for (const sheet of [stale?.sheet, stale?.tint]) sheet?.bitmap.close();
  }
}
