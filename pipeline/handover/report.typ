// The layout of report.pdf. All that people typed arrives as JSON strings, which Typst never reads as markup.
#let data = json("content.json")
#let ink = rgb("#1b2a41")
#let grey = rgb("#5c6773")
#let rule = rgb("#ced4da")
#let red = rgb("#c92a2a")

#set document(title: "Tunnel lining survey, " + data.stretch, author: "tunnelrig")
// The first font comes with Typst, so the pages break alike everywhere. Any installed font fills in after these.
#set text(font: ("Libertinus Serif", "Noto Serif CJK SC", "Noto Sans CJK SC"), size: 10pt, fill: ink)
#set page(
  paper: "a4",
  margin: (x: 18mm, top: 16mm, bottom: 20mm),
  footer: context text(8pt, fill: grey)[
    #data.stretch · run #data.run.slice(0, calc.min(8, data.run.len())) #if data.synthetic [· synthetic]
    #h(1fr) #counter(page).display("1 of 1", both: true)
  ],
)
#set table(stroke: (x, y) => (bottom: if y == 0 { 0.7pt + ink } else { 0.3pt + rule }), inset: (x: 1.6mm, y: 1.3mm))
#show table: set text(9.5pt, number-width: "tabular")
#show table.cell.where(y: 0): set text(weight: "bold")
#show heading.where(level: 1): set text(17pt)
#show heading.where(level: 2): set text(12pt)
#show heading.where(level: 2): set block(above: 6mm, below: 2.5mm)

#let small(body) = text(8.5pt, fill: grey, body)
#let swatch(colour) = box(rect(width: 2.6mm, height: 2.6mm, radius: 0.4mm, fill: rgb(colour))) + h(1.4mm)
#let named(group) = swatch(group.colour) + group.name
#let shorten(words, most) = if words.clusters().len() > most { words.clusters().slice(0, most).join() + "…" } else { words }

#let facts(pairs) = grid(
  columns: (auto, 1fr),
  column-gutter: 3mm,
  row-gutter: 2.4mm,
  ..pairs.map(((label, value)) => (text(fill: grey, label), value)).flatten(),
)

#let figures(items) = grid(
  columns: items.len() * (1fr,),
  gutter: 3mm,
  ..items.map(((number, label, alarming)) => block(
    width: 100%,
    inset: 3mm,
    radius: 1mm,
    fill: if alarming { rgb("#fff0f0") } else { rgb("#f1f3f5") },
    stack(spacing: 2.5mm, text(22pt, weight: "bold", fill: if alarming { red } else { ink }, number), text(9pt, label)),
  )),
)

#let strip(it, under: none, fill: none) = {
  let (width, height) = (it.width_mm * 1mm, it.height_mm * 1mm)
  let centred(x, y, words) = place(dx: x * 1mm - 15mm, dy: y, box(width: 30mm, align(center, words)))
  set text(7pt, fill: grey)
  block(breakable: false, spacing: 0mm, inset: (left: 10mm, top: if it.rings == () { 1mm } else { 4mm }, bottom: 6mm), {
    box(width: width, height: height, fill: fill, {
      if under != none { place(image(under, width: width, height: height)) }
      place(image(bytes(it.svg), format: "svg", width: width, height: height, fit: "stretch"))
      place(rect(width: width, height: height, stroke: 0.5pt + grey))
      for (x, words) in it.chainages {
        place(dx: x * 1mm, dy: height, line(angle: 90deg, length: 1.2mm, stroke: 0.5pt + grey))
        centred(x, height + 2mm, words)
      }
      for (x, words) in it.rings { centred(x, -2.6mm, words) }
      for (y, words) in it.rounds { place(dx: -13mm, dy: y * 1mm - 0.8mm, box(width: 12mm, align(right, words))) }
      for (x, y, words, severe) in it.labels {
        place(dx: x * 1mm, dy: y * 1mm + 0.4mm, text(5.5pt, fill: if severe { red } else { grey }, words))
      }
    })
  })
}

#let hatched(colour, from, to) = box(rect(width: 5mm, height: 2.6mm, stroke: 0.4pt + rgb(colour), fill: tiling(
  size: (1.3mm, 1.3mm),
  line(start: from, end: to, stroke: 0.5pt + rgb(colour)),
))) + h(1.4mm)
#let hole-key = [
  #hatched(data.hole_colours.missed, (0%, 100%), (100%, 0%))Missed #h(3mm)
  #hatched(data.hole_colours.poor, (0%, 0%), (100%, 100%))Poorly imaged
]

#let clock-face(hours, colour) = box(width: 30mm, height: 30mm, {
  let at(hours, radius, body) = place(center + horizon, dx: radius * calc.sin(hours * 30deg), dy: -radius * calc.cos(hours * 30deg), body)
  at(0, 0mm, circle(radius: 13mm, stroke: 1.6mm + rule))
  for hour in (12, 3, 6, 9) { at(hour, 9.5mm, text(7pt, fill: grey, str(hour))) }
  at(hours, 13mm, circle(radius: 1.7mm, fill: rgb(colour)))
})

// The summary. However many grades or cautions there are, it is scaled to stay on one page.
#let summary = [
  #heading(text(22pt)[Tunnel lining survey])
  #text(14pt, data.stretch)
  #v(1mm)
  #figures(data.figures)
  #v(1mm)
  #grid(
    columns: (76mm, 1fr),
    gutter: 4mm,
    pad(top: 1.3mm, text(9.5pt, facts(data.facts.map(((label, value)) => (label, shorten(value, 200)))))),
    table(
      columns: (1fr, auto, auto, auto),
      align: (left, left, right, right),
      table.header[Defect][Width][Found][Confirmed],
      ..data.counts.map(((group, found, confirmed)) => (named(group), group.widths, found, confirmed)).flatten(),
    ),
  )
  #heading(level: 2, outlined: false)[Defects along the stretch #h(1fr) #small(text(weight: "regular")[#swatch("#e03131")Severe #h(3mm) #swatch("#adb5bd")Other])]
  #strip(data.bars)
  #if data.worst != () [
    #heading(level: 2, outlined: false)[The worst]
    #table(
      columns: (1fr, 1.3fr, 1.3fr, 1.6fr, 1.3fr, 1fr),
      table.header[ID][Defect][Chainage][Position][Width][Review],
      ..data.worst.map(((has-page, group, id, ..rest)) => (if has-page { link(label(id), id) } else { id }, named(group), ..rest)).flatten(),
    )
  ]
  #if data.cautions != () [
    #heading(level: 2, outlined: false)[Before you rely on it]
    #list(..data.cautions)
  ]
  #v(5mm)
  #grid(columns: (2fr, 2fr, 1fr), gutter: 6mm, ..([Handed over by], [Received by], [Date]).map(words => {
    block(width: 100%, above: 0mm, inset: (top: 7mm), stack(spacing: 1.2mm, line(length: 100%, stroke: 0.4pt + grey), small(words)))
  }))
]
#layout(size => {
  let whole = block(width: size.width, breakable: false, summary)
  let shrink = calc.min(1, (size.height - 1mm) / measure(whole).height) * 100%
  place(top + left, scale(shrink, reflow: true, box(width: size.width, height: measure(whole).height, whole)))
})

#pagebreak()
= Coverage
The run set out to show a band of lining #data.round round. Lining is good if any sharp, well-lit frame shows it, poor if
only dark, blurred or obscured frames do, and missed if none does. Nothing can be said of lining that is poor or missed,
nor of what lies behind cables and fittings.

#figures(data.shares)
#v(4mm)
#strip(data.overview, fill: rgb("#ebfbee"))
#small[#swatch("#b2f2bb")Good #h(3mm) #hole-key #h(1fr) Not to scale. Small holes are drawn larger.]
#list(..data.remarks)

== Stretches to run again
#if data.reruns == () [None.] else {
  table(columns: (auto, auto, auto, 1fr), align: (left, left, right, left), table.header[From][To][Length, m][Why], ..data.reruns.flatten())
}
#if data.holes != () [
  == Lining not imaged well
  #table(
    columns: (auto, auto, auto, auto, auto, 1fr),
    align: (left, left, right, left, left, left),
    table.header[From][To][Area, m²][State][Camera][Cause],
    ..data.holes.flatten(),
  )
  #if data.unlisted_holes > 0 [#data.unlisted_holes smaller holes are listed only in register.xlsx.]
]
#if data.notes != () [
  == The crew's markers and notes
  #table(columns: (auto, 1fr), table.header[Chainage][As typed], ..data.notes.flatten())
]

#for (index, sheet) in data.sheets.enumerate() {
  page(flipped: true, margin: (x: 18mm, top: 11mm, bottom: 15mm), {
    if index == 0 { place(hide(heading[Map])) }
    heading(level: 2)[Map sheet #(index + 1) of #data.sheets.len(): #sheet.stretch]
    place(top + right, small[1:#data.scale on A4 · unrolled, and seen from above])
    stack(spacing: 2mm, ..sheet.strips.map(strip))
    place(bottom, small[
      #data.counts.map(((group, ..)) => box(named(group))).join(h(3mm)) #h(3mm) #box(hole-key) \
      #if not data.flat [The crown is at 12:00, with clock positions as seen facing increasing chainage.]
      An ID that finds no room is left off; map.dxf has them all.
    ])
  })
}

#for (index, it) in data.pages.enumerate() {
  pagebreak(weak: true)
  if index == 0 { place(hide(heading[Severe defects])) }
  [#heading(level: 2, text(17pt)[#it.id at #it.chainage])#label(it.id)]
  place(top + right, box(fill: rgb(it.group.colour), inset: 2mm, radius: 1mm, text(white, weight: "bold", shorten(it.group.name, 36))))
  v(2mm)
  strip(it.overlay, under: it.whole)
  pad(left: 10mm, small(if it.whole == none [The traced line. Its picture was left out: see the summary.] else [The whole defect, with its traced line shaded. Contrast is stretched, and black was not imaged.]))
  v(3mm)
  grid(
    columns: (1fr, 72mm),
    gutter: 6mm,
    facts(it.facts),
    {
      if it.close_up != none { stack(spacing: 2mm, image(it.close_up, width: 100%), small[Its middle, at full resolution.]) }
      if it.clock != none {
        grid(columns: 2, gutter: 3mm, align: horizon, clock-face(it.clock, it.group.colour), small[Its place in the ring, facing increasing chainage.])
      }
    },
  )
  v(1fr)
  grid(
    columns: (1fr, 2fr, 1fr),
    rows: 24mm,
    inset: 2mm,
    stroke: 0.4pt + rule,
    ..([Width gauged on site, mm], [Action], [Signed, and date]).map(small),
  )
}
