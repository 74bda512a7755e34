#!/bin/sh
# Writes the embedded state, with its secret and history, to an archive. The gateway stops while they are copied.
set -eu
archive=${1:?Usage: backup.sh ARCHIVE}
umask 077

# An earlier archive of the same name is replaced only by a whole one.
draft=$(mktemp "$archive.XXXXXX")
restart=true
trap 'rm -f "$draft" "$draft.gz"; $restart' EXIT
trap 'exit 1' HUP INT TERM

if systemctl is-active --quiet portico; then restart='systemctl start portico'; fi
systemctl stop portico
tar -cf "$draft" -C /var/lib/portico .
$restart
restart=true
# Compressing a large history takes far longer than copying it, so the gateway does not wait for that.
gzip <"$draft" >"$draft.gz"
mv "$draft.gz" "$archive"
