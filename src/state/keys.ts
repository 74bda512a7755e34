import { createCipheriv, createDecipheriv, createHmac, hkdfSync, randomBytes } from 'node:crypto';
import { digest } from '../runtime/digest.ts';

// A seal is: format (1 byte), salt (16), AES-256-GCM of the expiry (6) and the value, tag (16).
const FORMAT = 1;
const SALT_BYTES = 16;
const EXPIRY_BYTES = 6;
const TAG_BYTES = 16;
const BODY_AT = 1 + SALT_BYTES;
const NEVER = 2 ** (8 * EXPIRY_BYTES) - 1;
/** Each salt gives a key of its own, so the nonce can be fixed and GCM's limit on random nonces does not apply. */
const NONCE = Buffer.alloc(12);

/**
 * Everything that derives from `secret`. A `purpose` is a constant that names one kind of value. A `binding` is what
 * must be the same when it is opened, such as the caller and the endpoint.
 */
export class Keys {
  readonly #secrets: readonly string[];
  readonly #derived = new Map<string, Buffer[]>();

  /** The first secret seals, and all of them open. */
  constructor(secrets: readonly string[]) {
    this.#secrets = secrets;
  }

  /** Hides and authenticates a value, as base64url. Without `ttlMs` it does not expire. */
  seal(purpose: string, binding: string, value: Buffer | string, ttlMs?: number): string {
    return this.sealBytes(purpose, binding, value, ttlMs).toString('base64url');
  }

  /** `undefined` when it was altered, has expired, or was sealed for another purpose, binding or secret. */
  open(purpose: string, binding: string, sealed: string): Buffer | undefined {
    const bytes = Buffer.from(sealed, 'base64url');
    // Decoding forgives stray characters, which would give a single-use seal many spellings.
    return bytes.toString('base64url') === sealed ? this.openBytes(purpose, binding, bytes) : undefined;
  }

  sealBytes(purpose: string, binding: string, value: Buffer | string, ttlMs = NEVER): Buffer {
    const [key] = this.expand(`seal:${purpose}`) as [Buffer];
    const [plain, salt] = [withExpiry(value, Date.now() + ttlMs), randomBytes(SALT_BYTES)];
    const cipher = createCipheriv('aes-256-gcm', salted(key, salt), NONCE).setAAD(associated(binding));
    return Buffer.concat([Buffer.of(FORMAT), salt, cipher.update(plain), cipher.final(), cipher.getAuthTag()]);
  }

  openBytes(purpose: string, binding: string, sealed: Buffer): Buffer | undefined {
    if (sealed[0] !== FORMAT || sealed.length < BODY_AT + EXPIRY_BYTES + TAG_BYTES) return undefined;
    for (const key of this.expand(`seal:${purpose}`)) {
      const plain = decrypt(key, binding, sealed);
      if (plain) return Date.now() < plain.readUIntBE(0, EXPIRY_BYTES) ? plain.subarray(EXPIRY_BYTES) : undefined;
    }
    return undefined;
  }

  /** One 32-byte key for each secret, in their order. */
  derive(purpose: string): Buffer[] {
    return this.expand(`key:${purpose}`);
  }

  /**
   * A one-way name for some text, as 43 characters of base64url. It takes no secret, so that records filed under it are
   * still found after a rotation. It therefore hides only text that cannot be guessed.
   */
  digest(purpose: string, text: string): string {
    return digest(JSON.stringify([purpose, text]));
  }

  private expand(label: string): Buffer[] {
    let keys = this.#derived.get(label);
    if (!keys) {
      keys = this.#secrets.map((secret) => Buffer.from(hkdfSync('sha256', secret, 'portico', label, 32)));
      this.#derived.set(label, keys);
    }
    return keys;
  }
}

/** An id that cannot be guessed. */
export function randomId(): string {
  return randomBytes(16).toString('base64url');
}

function decrypt(key: Buffer, binding: string, sealed: Buffer): Buffer | undefined {
  const decipher = createDecipheriv('aes-256-gcm', salted(key, sealed.subarray(1, BODY_AT)), NONCE)
    .setAAD(associated(binding))
    .setAuthTag(sealed.subarray(-TAG_BYTES));
  const plain = decipher.update(sealed.subarray(BODY_AT, -TAG_BYTES));
  try {
    decipher.final();
    return plain;
  } catch {
    return undefined;
  }
}

function withExpiry(value: Buffer | string, expiresAt: number): Buffer {
  const expiry = Buffer.alloc(EXPIRY_BYTES);
  expiry.writeUIntBE(Math.max(0, Math.min(Math.floor(expiresAt), NEVER)), 0, EXPIRY_BYTES);
  return Buffer.concat([expiry, typeof value === 'string' ? Buffer.from(value) : value]);
}

function salted(key: Buffer, salt: Buffer): Buffer {
  return createHmac('sha256', key).update(salt).digest();
}

/** UTF-8 would give all lone surrogates the same bytes. */
function associated(binding: string): Buffer {
  return Buffer.from(binding, 'utf16le');
}
