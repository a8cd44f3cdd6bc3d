# shellcheck shell=sh disable=SC2154,SC2034
# module: files
# defines: checksum find_record scan_words is_as_written undo_record forget_secrets
# The record of the files in which kubejoin has put a secret, and undoing those writes. The script and kubejoin-reset
# both hold this. Each file has a directory, which holds no secret of ours:
#   path      where the file is
#   original  what was there before, if anything was
#   written   the checksum of what kubejoin wrote
#   mode      the mode that it gave the file
#   words     fingerprints of the secret, to look for it in a file that someone has changed
#   settings  exists if the secret is only part of the file, so that the rest may be someone else's
#   unit      the service that keeps the file's contents in memory

FILE_RECORDS=/etc/kubejoin/files

checksum() {
  sha256sum | cut -c 1-64
}

# find_record PATH sets RECORD, whether or not the file has one.
find_record() {
  RECORD=$FILE_RECORDS/$(printf %s "$1" | checksum)
}

# scan_words print            prints a fingerprint of each word in the input that has six characters or more
# scan_words drop WORDS_FILE  copies the input without the words whose fingerprints are in that file
scan_words() {
  LC_ALL=C tr '\000' '\n' | LC_ALL=C awk -v action="$1" -v words="${2:-/dev/null}" '
    BEGIN {
      for (n = 33; n < 127; n++) code[sprintf("%c", n)] = n
      while ((getline line <words) > 0) known[line]
    }
    {
      for (rest = $0; match(rest, /[A-Za-z0-9+\/]+=*/); rest = substr(rest, RSTART + RLENGTH)) {
        word = substr(rest, RSTART, RLENGTH); sum = 0
        for (n = 1; n <= RLENGTH; n++) sum = (sum * 131 + code[substr(word, n, 1)]) % 2147483647
        if (action == "drop") printf "%s%s", substr(rest, 1, RSTART - 1), (sum in known) ? "" : word
        else if (RLENGTH >= 6) print sum
      }
      if (action == "drop") print rest
    }'
}

# is_as_written PATH
is_as_written() {
  [ -f "$1" ] && [ "$(checksum <"$1")" = "$(cat "$RECORD/written" 2>/dev/null)" ]
}

# may_hold_secret PATH. A secret without words cannot be looked for.
may_hold_secret() {
  [ ! -s "$RECORD/words" ] || scan_words print <"$1" | grep -qxFf "$RECORD/words"
}

# undo_record RECORD. A file that someone has replaced with their own stays, and so do settings that they have added.
undo_record() {
  RECORD=$1
  recorded=$(cat "$RECORD/path" 2>/dev/null) || { rm -rf "$RECORD" && return; }
  draft=$recorded.kubejoin-new
  rm -f "$draft"
  if [ ! -f "$recorded" ]; then
    :
  elif is_as_written "$recorded" || { [ ! -e "$RECORD/settings" ] && may_hold_secret "$recorded"; }; then
    if [ -e "$RECORD/original" ] || [ -L "$RECORD/original" ]; then
      cp -a "$RECORD/original" "$draft" && mv -f "$draft" "$recorded" || return
    else
      rm "$recorded" || return
    fi
  elif [ -e "$RECORD/settings" ] && may_hold_secret "$recorded"; then
    cp -p "$recorded" "$draft" && scan_words drop "$RECORD/words" <"$recorded" >"$draft" &&
      mv -f "$draft" "$recorded" || return
  fi
  rm -rf "$RECORD"
}

# Removes every recorded secret from the disk, and from the services that have read one.
forget_secrets() (
  [ -d "$FILE_RECORDS" ] || exit 0
  set +f
  readers=$(cat "$FILE_RECORDS"/*/unit 2>/dev/null | sort -u)
  for record in "$FILE_RECORDS"/*/; do undo_record "$record" || exit; done
  rm -rf "$FILE_RECORDS"
  systemctl daemon-reload
  for reader in $readers; do timeout 120 systemctl try-restart "$reader" 2>/dev/null || :; done
)
