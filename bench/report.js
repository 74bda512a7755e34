const COLUMNS = {
  rate: ['Calls/s', (value) => Math.round(value).toLocaleString('en')],
  p50: ['Median', duration],
  p99: ['p99', duration],
  ms: ['Time', duration],
  cpu: ['CPU a call', duration],
  commands: ['Redis commands a call', (value) => value.toPrecision(2)],
  redisCpu: ['Redis CPU a call', (ms) => `${Number((ms * 1000).toPrecision(2))} µs`],
  replicas: ['Such replicas a Redis', (value) => Number(value.toPrecision(2)).toLocaleString('en')],
  megabytes: ['Memory', (value) => `${value.toFixed(0)} MB`],
};

function duration(ms) {
  return ms < 1 ? `${Math.round(ms * 1000)} µs` : `${ms.toFixed(ms < 100 ? 1 : 0)} ms`;
}

export function median(values) {
  const sorted = values.toSorted((a, b) => a - b);
  return (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2;
}

/** A row is compared with the row that it is `against`, round by round. Above 1 is faster. */
function ratioOf({ name, against }, samples) {
  if (!against) return '';
  const speed = ({ rate, ms }) => rate ?? 1 / ms;
  const ratios = samples.get(name).map((sample, round) => speed(sample) / speed(samples.get(against)[round]));
  const [middle, least, most] = [median(ratios), Math.min(...ratios), Math.max(...ratios)].map((n) => n.toFixed(2));
  return `**${middle}×** ${against} (${least}–${most})`;
}

/** Prints medians over the rounds, as Markdown. */
export function printTable(title, rows, samples) {
  const used = Object.keys(COLUMNS).filter((key) => [...samples.values()].some(([first]) => first[key] !== undefined));
  const cell = (row, key) => {
    const values = samples.get(row.name).map((sample) => sample[key]);
    return values[0] === undefined ? '' : COLUMNS[key][1](median(values));
  };
  const head = ['', ...used.map((key) => COLUMNS[key][0]), 'Speed (range)'];
  const body = rows.map((row) => [row.name, ...used.map((key) => cell(row, key)), ratioOf(row, samples)]);
  const lines = [head, head.map(() => '---'), ...body].map((cells) => `| ${cells.join(' | ')} |`);
  console.log(`\n### ${title}\n\n${lines.join('\n')}`);
}
