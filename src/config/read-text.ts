import { readFileSync } from 'node:fs';

const REASONS: NodeJS.Dict<string> = {
  ENOENT: 'There is no such file.',
  EISDIR: 'This is a folder. Name the file in it.',
  EACCES: 'This user may not read it.',
  ERR_ENCODING_INVALID_ENCODED_DATA: 'The file is not UTF-8. Save it as UTF-8.',
};

/** A UTF-8 file's text. The error names the file and says what is wrong with it. */
export function readText(file: string): string {
  try {
    return new TextDecoder('utf-8', { fatal: true }).decode(readFileSync(file));
  } catch (error) {
    const { code = '', message } = error as NodeJS.ErrnoException;
    throw new Error(`${file}: ${REASONS[code] ?? message}`);
  }
}
