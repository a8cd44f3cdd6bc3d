# shellcheck shell=sh disable=SC2154,SC2034
# module: redact
# defines: keep_secret redact
# Keeping secrets out of what is printed and reported.

keep_secret() {
  printf '%s\n' "$1" >>"$KJ_RUN/secrets"
}

# Copies its input without the secrets that we hold, anything shaped like one, or terminal escapes.
redact() {
  LC_ALL=C awk -v secrets="$KJ_RUN/secrets" '
    BEGIN { while ((getline secret <secrets) > 0) if (length(secret) > 3) known[secret] }
    {
      # One secret may be part of another, so all are found before any is replaced.
      split("", hidden); found = 0
      for (secret in known)
        for (from = 0; (at = index(substr($0, from + 1), secret)) > 0; from += at)
          for (i = 0; i < length(secret); i++) found = hidden[from + at + i] = 1
      if (found) {
        clean = ""
        for (i = 1; i <= length($0); i++) clean = clean (!(i in hidden) ? substr($0, i, 1) : (i - 1) in hidden ? "" : "[redacted]")
        $0 = clean
      }
      gsub(/\033\[[0-9;]*[A-Za-z]/, "")
      print
    }' | LC_ALL=C sed -E '
      s/eyJ[A-Za-z0-9_-]{8,}\.[A-Za-z0-9_.-]*/[redacted]/g
      s/([a-z0-9]{6})\.[a-z0-9]{16}/\1.[redacted]/g
      s|://[^/@ ]*@|://[redacted]@|g' | LC_ALL=C tr '\t\r' '  ' | LC_ALL=C tr -c '\n -~' '?'
}
