export const MODERN_VERSION = '2026-07-28';

/** Newest first. */
export const LEGACY_VERSIONS: readonly string[] = ['2025-11-25', '2025-06-18', '2025-03-26', '2024-11-05'];

/** What discovery and -32022 both name. Legacy versions are agreed by `initialize`, never per request. */
export const SUPPORTED_VERSIONS: readonly string[] = [MODERN_VERSION];

export const GATEWAY_INFO = { name: 'portico', version: '0.1.0' } as const;

/** Firewalls commonly refuse a request that has none. */
export const USER_AGENT = `${GATEWAY_INFO.name}/${GATEWAY_INFO.version}`;
