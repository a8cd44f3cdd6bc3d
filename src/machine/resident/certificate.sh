# shellcheck shell=sh disable=SC2154
# module: certificate
# defines: one_line_certificates credential_holder certificate_has_expired node_key
# Reading the node's certificate without openssl, which not every image has.

one_line_certificates() {
  tr -d '\r' <"$1" | awk '/BEGIN CERTIFICATE/ { body = ""; next } /END CERTIFICATE/ { print body } { body = body $1 }'
}

# certificate_words CHARACTERS prints each run of those characters in the certificate's bytes.
certificate_words() {
  [ -s "${SOFTWARE_CERTIFICATE:-$SOFTWARE_CREDENTIAL}" ] || return 0
  one_line_certificates "${SOFTWARE_CERTIFICATE:-$SOFTWARE_CREDENTIAL}" | head -n 1 | base64 -d | LC_ALL=C tr -cs "$1" '\n'
}

# The byte after the name reads as "0", or as "1" if the subject goes on, as MicroK8s's does.
credential_holder() {
  certificate_words 'a-z0-9:.-' | sed -n 's/^.*system:node:\(.*\)[01]$/\1/p' | head -n 1
}

# Prints "YYYY-MM-DD HH:MM:SS", in UTC. The end is a certificate's second time, and its year has two digits before 2050.
certificate_end() {
  certificate_words '0-9Z' | grep -Eo '^[0-9]{12,14}Z' | sed -En '2 { s/^.{13}$/20&/; s/(....)(..)(..)(..)(..)(..)Z/\1-\2-\3 \4:\5:\6/p; }'
}

certificate_has_expired() {
  CERTIFICATE_END=$(certificate_end)
  [ -n "$CERTIFICATE_END" ] && [ "$(echo "$CERTIFICATE_END" | tr -cd 0-9)" -lt "$(date -u +%Y%m%d%H%M%S)" ]
}

# Prints the path of the certificate's key, which may be the same file.
node_key() {
  set -- "${SOFTWARE_CERTIFICATE:-$SOFTWARE_CREDENTIAL}"
  if [ -e "${1%.crt}.key" ]; then echo "${1%.crt}.key"; else echo "$1"; fi
}
