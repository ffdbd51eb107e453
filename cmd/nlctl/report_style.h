// The style sheet of the report's page.

#ifndef NLC_CMD_NLCTL_REPORT_STYLE_H_
#define NLC_CMD_NLCTL_REPORT_STYLE_H_

#include <string_view>

namespace nlc::nlctl {

inline constexpr std::string_view kReportStyle = R"(
:root { color-scheme: light dark; --page: #f4f5f7; --card: #fff; --ink: #1b2030; --soft: #5a6275;
  --rule: #dde0e7; --ours: #1a62d6; --theirs: #a85400; --for: #11733c; --against: #bf2533; }
@media screen and (prefers-color-scheme: dark) {
  :root { --page: #12151c; --card: #1c212b; --ink: #e8ebf2; --soft: #a0a8ba; --rule: #333b4b;
    --ours: #7db1ff; --theirs: #f2ae5e; --for: #63d493; --against: #ff8d96; }
}
* { box-sizing: border-box; }
body { max-width: 58rem; margin: 0 auto; padding: 1.5rem 1rem; background: var(--page);
  color: var(--ink); font: 15px/1.45 system-ui, sans-serif; overflow-wrap: anywhere; }
h1 { margin: 0; font-size: 1.7rem; line-height: 1.2; }
h2 { margin: 0; font-size: 1.15rem; }
h3, .totals h2 { margin: 1rem 0 .4rem; color: var(--soft); font-size: .75rem;
  letter-spacing: .06em; text-transform: uppercase; }
p { margin: .3rem 0 .8rem; }
.note, .none, time, li div { color: var(--soft); }
.note { font-size: .85rem; }
article, .totals section { margin-bottom: 1rem; padding: 1rem; background: var(--card);
  border: 1px solid var(--rule); border-radius: .6rem; }
.totals { display: grid; gap: 0 1rem; grid-template-columns: repeat(auto-fit, minmax(14rem, 1fr)); }
.totals section { padding-block: 0 .3rem; }
.totals strong { display: block; font-size: 1.5rem; line-height: 1.2; }
.for strong, .for b { color: var(--for); }
.against strong, .against b { color: var(--against); }
.fact { --actor: var(--soft); } .ours { --actor: var(--ours); } .theirs { --actor: var(--theirs); }
.who { color: var(--actor); fill: var(--actor); font-weight: 600; }
svg { display: block; font-size: 13px; }
svg text { fill: var(--ink); paint-order: stroke; stroke: var(--card); stroke-width: 4px; }
svg g line { stroke: var(--actor); stroke-width: 3; stroke-linecap: round; }
svg circle { fill: var(--actor); }
svg .grid { stroke: var(--rule); }
svg .tick, svg .where { fill: var(--soft); font-size: 11px; }
svg .time { font-weight: 700; }
dl { display: grid; gap: .15rem 1rem; grid-template-columns: fit-content(45%) 1fr; margin: 0; }
dt { grid-column: 1; font-family: ui-monospace, monospace; font-size: .85rem; line-height: 1.6; }
dd { grid-column: 2; margin: 0; }
summary { margin-top: 1rem; color: var(--soft); cursor: pointer; }
ol { margin: .5rem 0 0; padding: 0; list-style: none; font-size: .85rem; }
li { display: flex; gap: .8rem; padding: .3rem 0; border-top: 1px solid var(--rule); }
li b { color: var(--ink); }
time { flex: none; font-variant-numeric: tabular-nums; }
@media (max-width: 34rem) {
  dl { display: block; } dt { margin-top: .5rem; } dd { margin-left: .8rem; }
  body { padding-inline: .4rem; } article, .totals section { padding-inline: .6rem; }
  svg { font-size: 11px; } svg .where { display: none; }
}
@media print {
  body { max-width: none; padding: 0; background: none; }
  svg, li, .totals section { break-inside: avoid; }
  h2, h3, article .note, summary { break-after: avoid; }
  details::details-content { content-visibility: visible; }
}
)";

}  // namespace nlc::nlctl

#endif  // NLC_CMD_NLCTL_REPORT_STYLE_H_
