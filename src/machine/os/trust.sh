# shellcheck shell=sh disable=SC2154,SC2034
# module: trust
# needs: basics helpers packages system written
# defines: trust_certificates
# Adding the grant's CA certificates to the system's store.

trust_certificates() {
  CHANGED=
  if has update-ca-trust; then
    written_for caCertificates update_file /etc/pki/ca-trust/source/anchors/kubejoin.crt 644 "$KJ_CA_CERTIFICATES"
    update-ca-trust extract
  else
    has update-ca-certificates || install_packages ca-certificates
    # SUSE, Flatcar and Debian each have a program of that name, which takes one certificate a file from a place of its own.
    if [ -d /etc/pki/trust/anchors ]; then
      ca_directory=/etc/pki/trust/anchors ca_suffix=pem
    elif [ "$(os_release ID)" = flatcar ]; then
      ca_directory=/etc/ssl/certs ca_suffix=pem
    else
      ca_directory=/usr/local/share/ca-certificates ca_suffix=crt
    fi
    ca_count=$(printf '%s\n' "$KJ_CA_CERTIFICATES" | grep -c 'BEGIN CERTIFICATE')
    for ca_number in $(seq "$ca_count"); do
      written_for caCertificates update_file "$ca_directory/kubejoin-$ca_number.$ca_suffix" 644 \
        "$(printf '%s\n' "$KJ_CA_CERTIFICATES" | awk -v wanted="$ca_number" '/BEGIN CERTIFICATE/ { n++ } n == wanted')"
    done
    # Only Debian's leaves a sign that it has run since the files were written.
    if [ -n "$CHANGED" ] || [ "$ca_suffix" = pem ] || [ ! -e "/etc/ssl/certs/kubejoin-$ca_count.pem" ]; then update-ca-certificates; fi
  fi
  # Programs that are already running have read the old store.
  TRUST_CHANGED=$CHANGED
}
