/** Records that are stored together, or not at all. */
export interface Batch {
  /** Names the process. With `number`, it lets the database know a batch that is sent again. */
  writer: string;
  number: number;
  /** The `seq` of the first record. */
  firstSeq: number;
  /** Lines from `lineOf`, in UTF-8. */
  lines: Uint8Array;
}

export interface Entry {
  time: number;
  caller: string;
  fields: string;
}

/** The caller and the fields are JSON, which holds no raw tab or newline. Text is the cheapest form to hand a worker. */
export function lineOf(time: number, caller: string, fields: string): string {
  return `${time}\t${caller}\t${fields}\n`;
}

export function entriesOf({ lines }: Batch): Entry[] {
  const text = Buffer.from(lines.buffer, lines.byteOffset, lines.length - 1).toString();
  return text.split('\n').map((line) => {
    const [time, caller, fields] = line.split('\t') as [string, string, string];
    return { time: Number(time), caller, fields };
  });
}
