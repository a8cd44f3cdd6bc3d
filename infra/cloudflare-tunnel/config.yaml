# Replace the four values in capitals.
tunnel: TUNNEL_ID
credentials-file: /etc/cloudflared/credentials/credentials.json
metrics: 0.0.0.0:2000
no-autoupdate: true
ingress:
  - hostname: API_HOSTNAME
    service: https://kubernetes.default.svc
    originRequest:
      caPool: /etc/cloudflared/cluster/ca.crt
      originServerName: kubernetes.default.svc
      # cloudflared checks Access's signature itself, so deleting the Access application does not open the API server.
      access:
        required: true
        teamName: TEAM_NAME
        audTag: [APPLICATION_AUD_TAG]
  - service: http_status:404
