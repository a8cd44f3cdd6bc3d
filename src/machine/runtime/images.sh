# shellcheck shell=sh disable=SC2154,SC2034
# module: images
# needs: http units warnings
# defines: prefetch_sandbox_image warn_of_sandbox_image warn_of_failed_pulls
# Whether the node can get its pods' images. The runtime is asked as the kubelet asks it, through the CRI, so that its own
# mirrors, logins and proxy count. crictl would do the same, but many machines lack it.

# ask_runtime METHOD BYTES [TEXT] sends one gRPC message: bytes as printf's escapes, and then a text. Sets RUNTIME_ERROR,
# and fails if the runtime gave no answer.
ask_runtime() {
  # shellcheck disable=SC2059 # the bytes are in the format
  { printf "$2" && printf %s "${3:-}"; } >"$HTTP_DIR/message"
  # shellcheck disable=SC2059
  printf "\\0\\0\\0\\0\\$(printf %o "$(wc -c <"$HTTP_DIR/message")")" | cat - "$HTTP_DIR/message" >"$HTTP_DIR/body"
  http "http://localhost/runtime.v1.$1" socket "$CRI_SOCKET" direct yes seconds 20 body "$HTTP_DIR/body" headers 'Content-Type: application/grpc
TE: trailers'
  RUNTIME_ERROR=$(sed -n 's/^grpc-message: *//p' "$HTTP_DIR/headers" | tr -d '\r')
  grep -q '^grpc-status:' "$HTTP_DIR/headers"
}

# ask_about_image METHOD IMAGE. The message is {image: {image: IMAGE}}.
ask_about_image() {
  ask_runtime "ImageService/$1" "\\12\\$(printf %o $((${#2} + 2)))\\12\\$(printf %o "${#2}")" "$2"
}

runtime_settings() {
  if [ -n "${CRI_SETTINGS:-}" ]; then
    cat "$CRI_SETTINGS"
  else
    # shellcheck disable=SC2046 # its own flags, which may name another file of settings
    containerd $(tr '\000' '\n' <"/proc/$(systemctl show -p MainPID --value containerd)/cmdline" | sed 1d) config dump
  fi
}

# Prints the image that every pod starts from. containerd 2 leaves it out of its verbose status.
sandbox_image() {
  ask_runtime RuntimeService/Status '\10\1' || return 0
  grep -aEo '"sandboxImage": *"[^"]+' "$HTTP_DIR/answer" | sed 's/.*"//' | grep -m 1 . ||
    runtime_settings 2>/dev/null | sed -n "s/^ *sandbox\(_image\)\{0,1\} *= *[\"']\([^\"']*\).*/\2/p" | tail -n 1
}

# Pulls the sandbox image unless it is there, and sets SANDBOX_IMAGE. It fails, with REASON, only if the pull does. A
# runtime that cannot be asked, as with wget, proves nothing.
pull_sandbox_image() {
  [ "$HTTP_CLIENT" = curl ] && [ -S "${CRI_SOCKET:-}" ] || return 0
  SANDBOX_IMAGE=$(sandbox_image)
  # A length above 127 would take two bytes.
  [ -n "$SANDBOX_IMAGE" ] && [ "${#SANDBOX_IMAGE}" -le 125 ] && ask_about_image ImageStatus "$SANDBOX_IMAGE" || return 0
  # An empty message, which is five bytes long, means that the runtime lacks it.
  [ "$(wc -c <"$HTTP_DIR/answer")" -eq 5 ] || return 0
  if ask_about_image PullImage "$SANDBOX_IMAGE"; then REASON=${RUNTIME_ERROR##*\": }; else REASON='no answer within 20 s'; fi
  [ -z "$REASON" ]
}

# Every pod waits for this image, so it is fetched while the node joins. The step verify reports a pull that fails.
prefetch_sandbox_image() {
  (HTTP_DIR=$KJ_RUN/prefetch && mkdir "$HTTP_DIR" && pull_sandbox_image) >/dev/null 2>&1 3>&- 9>&- &
}

IMAGE_FIX='Let the machine reach that registry, or give the grant a registry mirror, a login or a proxy.'

warn_of_sandbox_image() (
  HTTP_DIR=$KJ_RUN/runtime
  mkdir -p "$HTTP_DIR"
  pull_sandbox_image ||
    warn "no pod can start, as the runtime cannot pull $SANDBOX_IMAGE: $(printf '%.400s' "$REASON"). $IMAGE_FIX"
)

# A new node's first pods are the network's and kube-proxy. The kubelet's log has those pulls that have failed by now.
warn_of_failed_pulls() {
  for image in $(log_of_this_run "$SOFTWARE_UNIT" | grep 'PullImage from image service failed' |
    sed -n 's/.* image=\\*"\([^"\\]*\).*/\1/p' | sort -u | head -n 4); do
    warn "the kubelet could not pull $image, so a pod on this node has not started. $IMAGE_FIX"
  done
}
