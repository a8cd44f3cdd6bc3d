openapi: 3.1.0
info:
  title: kubejoin
  version: "1"
  description: Trades signed passes for short-lived Kubernetes bootstrap tokens. Errors are RFC 9457 problem documents with a stable `code`.
  license: {name: Apache-2.0, url: https://www.apache.org/licenses/LICENSE-2.0}
servers:
- {url: /}
components:
  securitySchemes:
    pass: {type: http, scheme: bearer, bearerFormat: JWT, description: "A grant's pass: `kubejoin user-data GRANT --format pass`."}
    admin: {type: http, scheme: bearer, bearerFormat: JWT, description: "A Kubernetes token: `kubectl -n kubejoin create token kubejoin-admin --audience kubejoin`. The rights that routes need are in API group `kubejoin.internal`."}
    platform: {type: apiKey, in: header, name: X-Auth-Token, description: The Keystone token of the Nova user that the grant names.}
  headers:
    Kubejoin-Code:
      description: The problem's `code`, whatever the form of the body.
      required: true
      schema: {type: string}
    Retry-After:
      description: How many seconds to wait before trying again.
      required: true
      schema: {type: string}
  parameters:
    cluster:
      name: cluster
      in: path
      required: true
      description: A context in the service's kubeconfig, or `default`.
      schema: {type: string, example: default}
    pass:
      name: pass
      in: path
      required: true
      description: The pass.
      schema: {type: string}
    name:
      schema: {type: string, maxLength: 63, pattern: "^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$"}
      required: true
      name: name
      in: path
    join:
      schema: {type: string, maxLength: 63, pattern: "^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$"}
      required: true
      description: "A join's id, or a node name: the join that holds it, or else the latest."
      name: join
      in: path
  responses:
    InvalidRequestScript:
      description: "`invalid_request`: The request is not valid."
      x-codes: [invalid_request]
      headers: {Kubejoin-Code: {$ref: "#/components/headers/Kubejoin-Code"}}
      content:
        application/problem+json: {schema: {$ref: "#/components/schemas/Problem"}}
        text/x-shellscript: {schema: {type: string}}
    InvalidPassScript:
      description: "`invalid_pass`: The pass is not valid."
      x-codes: [invalid_pass]
      headers: {Kubejoin-Code: {$ref: "#/components/headers/Kubejoin-Code"}}
      content:
        application/problem+json: {schema: {$ref: "#/components/schemas/Problem"}}
        text/x-shellscript: {schema: {type: string}}
    GrantRevokedOrGrantExpiredOrSourceNotAllowedScript:
      description: "`grant_revoked`: The grant is revoked. `grant_expired`: The grant has expired. `source_not_allowed`: The source address is not allowed."
      x-codes: [grant_revoked, grant_expired, source_not_allowed]
      headers: {Kubejoin-Code: {$ref: "#/components/headers/Kubejoin-Code"}}
      content:
        application/problem+json: {schema: {$ref: "#/components/schemas/Problem"}}
        text/x-shellscript: {schema: {type: string}}
    GrantInvalidOrUnsupportedClusterScript:
      description: "`grant_invalid`: The stored grant is not valid. `unsupported_cluster`: The cluster does not support this."
      x-codes: [grant_invalid, unsupported_cluster]
      headers: {Kubejoin-Code: {$ref: "#/components/headers/Kubejoin-Code"}}
      content:
        application/problem+json: {schema: {$ref: "#/components/schemas/Problem"}}
        text/x-shellscript: {schema: {type: string}}
    TooLargeScript:
      description: "`too_large`: The request is too large."
      x-codes: [too_large]
      headers: {Kubejoin-Code: {$ref: "#/components/headers/Kubejoin-Code"}}
      content:
        application/problem+json: {schema: {$ref: "#/components/schemas/Problem"}}
        text/x-shellscript: {schema: {type: string}}
    TooManyRequestsScript:
      description: "`too_many_requests`: Too many requests were refused."
      x-codes: [too_many_requests]
      headers:
        Kubejoin-Code: {$ref: "#/components/headers/Kubejoin-Code"}
        Retry-After: {$ref: "#/components/headers/Retry-After"}
      content:
        application/problem+json: {schema: {$ref: "#/components/schemas/Problem"}}
        text/x-shellscript: {schema: {type: string}}
    ServiceMisconfiguredScript:
      description: "`service_misconfigured`: The service is not set up for this cluster."
      x-codes: [service_misconfigured]
      headers: {Kubejoin-Code: {$ref: "#/components/headers/Kubejoin-Code"}}
      content:
        application/problem+json: {schema: {$ref: "#/components/schemas/Problem"}}
        text/x-shellscript: {schema: {type: string}}
    ClusterUnavailableOrOverloadedScript:
      description: "`cluster_unavailable`: The cluster is unavailable. `overloaded`: The service is overloaded."
      x-codes: [cluster_unavailable, overloaded]
      headers:
        Kubejoin-Code: {$ref: "#/components/headers/Kubejoin-Code"}
        Retry-After: {$ref: "#/components/headers/Retry-After"}
      content:
        application/problem+json: {schema: {$ref: "#/components/schemas/Problem"}}
        text/x-shellscript: {schema: {type: string}}
    InvalidRequest:
      description: "`invalid_request`: The request is not valid."
      x-codes: [invalid_request]
      headers: {Kubejoin-Code: {$ref: "#/components/headers/Kubejoin-Code"}}
      content:
        application/problem+json: {schema: {$ref: "#/components/schemas/Problem"}}
        text/plain: {schema: {type: string}}
    InvalidPassOrInvalidProof:
      description: "`invalid_pass`: The pass is not valid. `invalid_proof`: The platform proof is not valid."
      x-codes: [invalid_pass, invalid_proof]
      headers: {Kubejoin-Code: {$ref: "#/components/headers/Kubejoin-Code"}}
      content:
        application/problem+json: {schema: {$ref: "#/components/schemas/Problem"}}
        text/plain: {schema: {type: string}}
    GrantRevokedOrGrantExpiredOrSourceNotAllowed:
      description: "`grant_revoked`: The grant is revoked. `grant_expired`: The grant has expired. `source_not_allowed`: The source address is not allowed."
      x-codes: [grant_revoked, grant_expired, source_not_allowed]
      headers: {Kubejoin-Code: {$ref: "#/components/headers/Kubejoin-Code"}}
      content:
        application/problem+json: {schema: {$ref: "#/components/schemas/Problem"}}
        text/plain: {schema: {type: string}}
    RequestTimeout:
      description: "`request_timeout`: The request took too long to arrive."
      x-codes: [request_timeout]
      headers: {Kubejoin-Code: {$ref: "#/components/headers/Kubejoin-Code"}}
      content:
        application/problem+json: {schema: {$ref: "#/components/schemas/Problem"}}
        text/plain: {schema: {type: string}}
    GrantInvalid:
      description: "`grant_invalid`: The stored grant is not valid."
      x-codes: [grant_invalid]
      headers: {Kubejoin-Code: {$ref: "#/components/headers/Kubejoin-Code"}}
      content:
        application/problem+json: {schema: {$ref: "#/components/schemas/Problem"}}
        text/plain: {schema: {type: string}}
    TooLarge:
      description: "`too_large`: The request is too large."
      x-codes: [too_large]
      headers: {Kubejoin-Code: {$ref: "#/components/headers/Kubejoin-Code"}}
      content:
        application/problem+json: {schema: {$ref: "#/components/schemas/Problem"}}
        text/plain: {schema: {type: string}}
    TooManyRequests:
      description: "`too_many_requests`: Too many requests were refused."
      x-codes: [too_many_requests]
      headers:
        Kubejoin-Code: {$ref: "#/components/headers/Kubejoin-Code"}
        Retry-After: {$ref: "#/components/headers/Retry-After"}
      content:
        application/problem+json: {schema: {$ref: "#/components/schemas/Problem"}}
        text/plain: {schema: {type: string}}
    ServiceMisconfigured:
      description: "`service_misconfigured`: The service is not set up for this cluster."
      x-codes: [service_misconfigured]
      headers: {Kubejoin-Code: {$ref: "#/components/headers/Kubejoin-Code"}}
      content:
        application/problem+json: {schema: {$ref: "#/components/schemas/Problem"}}
        text/plain: {schema: {type: string}}
    ClusterUnavailableOrOverloaded:
      description: "`cluster_unavailable`: The cluster is unavailable. `overloaded`: The service is overloaded."
      x-codes: [cluster_unavailable, overloaded]
      headers:
        Kubejoin-Code: {$ref: "#/components/headers/Kubejoin-Code"}
        Retry-After: {$ref: "#/components/headers/Retry-After"}
      content:
        application/problem+json: {schema: {$ref: "#/components/schemas/Problem"}}
        text/plain: {schema: {type: string}}
    AdmitMachine403:
      description: "`grant_revoked`: The grant is revoked. `grant_expired`: The grant has expired. `grant_paused`: The grant is paused. `grant_full`: The grant has no place left. `join_revoked`: The join is revoked. `node_evicted`: The node is evicted. `machine_not_listed`: The machine is not in the inventory. `source_not_allowed`: The source address is not allowed. `cluster_frozen`: Joins are frozen."
      x-codes: [grant_revoked, grant_expired, grant_paused, grant_full, join_revoked, node_evicted, machine_not_listed, source_not_allowed, cluster_frozen]
      headers: {Kubejoin-Code: {$ref: "#/components/headers/Kubejoin-Code"}}
      content:
        application/problem+json: {schema: {$ref: "#/components/schemas/Problem"}}
        text/plain: {schema: {type: string}}
    AdmitMachine409:
      description: "`name_taken`: The node name is taken. `control_plane_busy`: The control plane cannot take a node now. `grant_invalid`: The stored grant is not valid. `pinning_unavailable`: The token cannot be pinned to one node name. `unsupported_cluster`: The cluster does not support this."
      x-codes: [name_taken, control_plane_busy, grant_invalid, pinning_unavailable, unsupported_cluster]
      headers: {Kubejoin-Code: {$ref: "#/components/headers/Kubejoin-Code"}}
      content:
        application/problem+json: {schema: {$ref: "#/components/schemas/Problem"}}
        text/plain: {schema: {type: string}}
    ClusterUnavailableOrIssuerUnavailableOrOverloaded:
      description: "`cluster_unavailable`: The cluster is unavailable. `issuer_unavailable`: The identity provider is unavailable. `overloaded`: The service is overloaded."
      x-codes: [cluster_unavailable, issuer_unavailable, overloaded]
      headers:
        Kubejoin-Code: {$ref: "#/components/headers/Kubejoin-Code"}
        Retry-After: {$ref: "#/components/headers/Retry-After"}
      content:
        application/problem+json: {schema: {$ref: "#/components/schemas/Problem"}}
        text/plain: {schema: {type: string}}
    CreateJoin403:
      description: "`grant_revoked`: The grant is revoked. `grant_expired`: The grant has expired. `grant_paused`: The grant is paused. `grant_full`: The grant has no place left. `join_revoked`: The join is revoked. `node_evicted`: The node is evicted. `machine_not_listed`: The machine is not in the inventory. `source_not_allowed`: The source address is not allowed. `cluster_frozen`: Joins are frozen."
      x-codes: [grant_revoked, grant_expired, grant_paused, grant_full, join_revoked, node_evicted, machine_not_listed, source_not_allowed, cluster_frozen]
      headers: {Kubejoin-Code: {$ref: "#/components/headers/Kubejoin-Code"}}
      content:
        application/problem+json: {schema: {$ref: "#/components/schemas/Problem"}}
        text/plain: {schema: {type: string}}
    CreateJoin409:
      description: "`name_taken`: The node name is taken. `control_plane_busy`: The control plane cannot take a node now. `grant_invalid`: The stored grant is not valid. `pinning_unavailable`: The token cannot be pinned to one node name. `unsupported_cluster`: The cluster does not support this."
      x-codes: [name_taken, control_plane_busy, grant_invalid, pinning_unavailable, unsupported_cluster]
      headers: {Kubejoin-Code: {$ref: "#/components/headers/Kubejoin-Code"}}
      content:
        application/problem+json: {schema: {$ref: "#/components/schemas/Problem"}}
        text/plain: {schema: {type: string}}
    InvalidPass:
      description: "`invalid_pass`: The pass is not valid."
      x-codes: [invalid_pass]
      headers: {Kubejoin-Code: {$ref: "#/components/headers/Kubejoin-Code"}}
      content:
        application/problem+json: {schema: {$ref: "#/components/schemas/Problem"}}
        text/plain: {schema: {type: string}}
    ReportProgress403:
      description: "`grant_revoked`: The grant is revoked. `grant_expired`: The grant has expired. `grant_paused`: The grant is paused. `join_revoked`: The join is revoked. `node_evicted`: The node is evicted. `source_not_allowed`: The source address is not allowed. `cluster_frozen`: Joins are frozen."
      x-codes: [grant_revoked, grant_expired, grant_paused, join_revoked, node_evicted, source_not_allowed, cluster_frozen]
      headers: {Kubejoin-Code: {$ref: "#/components/headers/Kubejoin-Code"}}
      content:
        application/problem+json: {schema: {$ref: "#/components/schemas/Problem"}}
        text/plain: {schema: {type: string}}
    GrantInvalidOrUnsupportedCluster:
      description: "`grant_invalid`: The stored grant is not valid. `unsupported_cluster`: The cluster does not support this."
      x-codes: [grant_invalid, unsupported_cluster]
      headers: {Kubejoin-Code: {$ref: "#/components/headers/Kubejoin-Code"}}
      content:
        application/problem+json: {schema: {$ref: "#/components/schemas/Problem"}}
        text/plain: {schema: {type: string}}
    CheckMachine403:
      description: "`grant_revoked`: The grant is revoked. `grant_expired`: The grant has expired. `grant_paused`: The grant is paused. `grant_full`: The grant has no place left. `join_revoked`: The join is revoked. `node_evicted`: The node is evicted. `machine_not_listed`: The machine is not in the inventory. `source_not_allowed`: The source address is not allowed. `cluster_frozen`: Joins are frozen."
      x-codes: [grant_revoked, grant_expired, grant_paused, grant_full, join_revoked, node_evicted, machine_not_listed, source_not_allowed, cluster_frozen]
      headers: {Kubejoin-Code: {$ref: "#/components/headers/Kubejoin-Code"}}
      content:
        application/problem+json: {schema: {$ref: "#/components/schemas/Problem"}}
        text/plain: {schema: {type: string}}
    CheckMachine409:
      description: "`name_taken`: The node name is taken. `control_plane_busy`: The control plane cannot take a node now. `grant_invalid`: The stored grant is not valid. `pinning_unavailable`: The token cannot be pinned to one node name. `unsupported_cluster`: The cluster does not support this."
      x-codes: [name_taken, control_plane_busy, grant_invalid, pinning_unavailable, unsupported_cluster]
      headers: {Kubejoin-Code: {$ref: "#/components/headers/Kubejoin-Code"}}
      content:
        application/problem+json: {schema: {$ref: "#/components/schemas/Problem"}}
        text/plain: {schema: {type: string}}
    NotFound:
      description: "`not_found`: Not found."
      x-codes: [not_found]
      headers: {Kubejoin-Code: {$ref: "#/components/headers/Kubejoin-Code"}}
      content:
        application/problem+json: {schema: {$ref: "#/components/schemas/Problem"}}
        text/plain: {schema: {type: string}}
    BeginUpdate403:
      description: "`grant_revoked`: The grant is revoked. `grant_paused`: The grant is paused. `node_evicted`: The node is evicted. `source_not_allowed`: The source address is not allowed. `cluster_frozen`: Joins are frozen."
      x-codes: [grant_revoked, grant_paused, node_evicted, source_not_allowed, cluster_frozen]
      headers: {Kubejoin-Code: {$ref: "#/components/headers/Kubejoin-Code"}}
      content:
        application/problem+json: {schema: {$ref: "#/components/schemas/Problem"}}
        text/plain: {schema: {type: string}}
    ConflictOrGrantInvalidOrUnsupportedCluster:
      description: "`conflict`: The current state does not allow this. `grant_invalid`: The stored grant is not valid. `unsupported_cluster`: The cluster does not support this."
      x-codes: [conflict, grant_invalid, unsupported_cluster]
      headers: {Kubejoin-Code: {$ref: "#/components/headers/Kubejoin-Code"}}
      content:
        application/problem+json: {schema: {$ref: "#/components/schemas/Problem"}}
        text/plain: {schema: {type: string}}
    ReportUpdate403:
      description: "`grant_revoked`: The grant is revoked. `grant_paused`: The grant is paused. `node_evicted`: The node is evicted. `source_not_allowed`: The source address is not allowed. `cluster_frozen`: Joins are frozen."
      x-codes: [grant_revoked, grant_paused, node_evicted, source_not_allowed, cluster_frozen]
      headers: {Kubejoin-Code: {$ref: "#/components/headers/Kubejoin-Code"}}
      content:
        application/problem+json: {schema: {$ref: "#/components/schemas/Problem"}}
        text/plain: {schema: {type: string}}
    InvalidProof:
      description: "`invalid_proof`: The platform proof is not valid."
      x-codes: [invalid_proof]
      headers: {Kubejoin-Code: {$ref: "#/components/headers/Kubejoin-Code"}}
      content:
        application/problem+json: {schema: {$ref: "#/components/schemas/Problem"}}
        text/plain: {schema: {type: string}}
    ForbiddenOrGrantRevokedOrGrantExpired:
      description: "`forbidden`: The caller may not do this. `grant_revoked`: The grant is revoked. `grant_expired`: The grant has expired."
      x-codes: [forbidden, grant_revoked, grant_expired]
      headers: {Kubejoin-Code: {$ref: "#/components/headers/Kubejoin-Code"}}
      content:
        application/problem+json: {schema: {$ref: "#/components/schemas/Problem"}}
        text/plain: {schema: {type: string}}
    Unauthenticated:
      description: "`unauthenticated`: The admin token is not valid."
      x-codes: [unauthenticated]
      headers: {Kubejoin-Code: {$ref: "#/components/headers/Kubejoin-Code"}}
      content:
        application/problem+json: {schema: {$ref: "#/components/schemas/Problem"}}
        text/plain: {schema: {type: string}}
    Forbidden:
      description: "`forbidden`: The caller may not do this."
      x-codes: [forbidden]
      headers: {Kubejoin-Code: {$ref: "#/components/headers/Kubejoin-Code"}}
      content:
        application/problem+json: {schema: {$ref: "#/components/schemas/Problem"}}
        text/plain: {schema: {type: string}}
    AlreadyExistsOrUnsupportedCluster:
      description: "`already_exists`: It exists already. `unsupported_cluster`: The cluster does not support this."
      x-codes: [already_exists, unsupported_cluster]
      headers: {Kubejoin-Code: {$ref: "#/components/headers/Kubejoin-Code"}}
      content:
        application/problem+json: {schema: {$ref: "#/components/schemas/Problem"}}
        text/plain: {schema: {type: string}}
    UnsupportedCluster:
      description: "`unsupported_cluster`: The cluster does not support this."
      x-codes: [unsupported_cluster]
      headers: {Kubejoin-Code: {$ref: "#/components/headers/Kubejoin-Code"}}
      content:
        application/problem+json: {schema: {$ref: "#/components/schemas/Problem"}}
        text/plain: {schema: {type: string}}
    ConflictOrCheckLoosenedOrUnsupportedCluster:
      description: "`conflict`: The current state does not allow this. `check_loosened`: The save would loosen someone else's check. `unsupported_cluster`: The cluster does not support this."
      x-codes: [conflict, check_loosened, unsupported_cluster]
      headers: {Kubejoin-Code: {$ref: "#/components/headers/Kubejoin-Code"}}
      content:
        application/problem+json: {schema: {$ref: "#/components/schemas/Problem"}}
        text/plain: {schema: {type: string}}
    ConflictOrUnsupportedCluster:
      description: "`conflict`: The current state does not allow this. `unsupported_cluster`: The cluster does not support this."
      x-codes: [conflict, unsupported_cluster]
      headers: {Kubejoin-Code: {$ref: "#/components/headers/Kubejoin-Code"}}
      content:
        application/problem+json: {schema: {$ref: "#/components/schemas/Problem"}}
        text/plain: {schema: {type: string}}
    ForbiddenOrGrantRevoked:
      description: "`forbidden`: The caller may not do this. `grant_revoked`: The grant is revoked."
      x-codes: [forbidden, grant_revoked]
      headers: {Kubejoin-Code: {$ref: "#/components/headers/Kubejoin-Code"}}
      content:
        application/problem+json: {schema: {$ref: "#/components/schemas/Problem"}}
        text/plain: {schema: {type: string}}
    ApproveJoin403:
      description: "`forbidden`: The caller may not do this. `grant_revoked`: The grant is revoked. `grant_expired`: The grant has expired. `node_evicted`: The node is evicted."
      x-codes: [forbidden, grant_revoked, grant_expired, node_evicted]
      headers: {Kubejoin-Code: {$ref: "#/components/headers/Kubejoin-Code"}}
      content:
        application/problem+json: {schema: {$ref: "#/components/schemas/Problem"}}
        text/plain: {schema: {type: string}}
    ForbiddenOrClusterFrozen:
      description: "`forbidden`: The caller may not do this. `cluster_frozen`: Joins are frozen."
      x-codes: [forbidden, cluster_frozen]
      headers: {Kubejoin-Code: {$ref: "#/components/headers/Kubejoin-Code"}}
      content:
        application/problem+json: {schema: {$ref: "#/components/schemas/Problem"}}
        text/plain: {schema: {type: string}}
    AdoptNode403:
      description: "`forbidden`: The caller may not do this. `grant_revoked`: The grant is revoked. `grant_expired`: The grant has expired. `grant_full`: The grant has no place left."
      x-codes: [forbidden, grant_revoked, grant_expired, grant_full]
      headers: {Kubejoin-Code: {$ref: "#/components/headers/Kubejoin-Code"}}
      content:
        application/problem+json: {schema: {$ref: "#/components/schemas/Problem"}}
        text/plain: {schema: {type: string}}
    AdoptNode409:
      description: "`conflict`: The current state does not allow this. `name_taken`: The node name is taken. `grant_invalid`: The stored grant is not valid. `unsupported_cluster`: The cluster does not support this."
      x-codes: [conflict, name_taken, grant_invalid, unsupported_cluster]
      headers: {Kubejoin-Code: {$ref: "#/components/headers/Kubejoin-Code"}}
      content:
        application/problem+json: {schema: {$ref: "#/components/schemas/Problem"}}
        text/plain: {schema: {type: string}}
    Overloaded:
      description: "`overloaded`: The service is overloaded."
      x-codes: [overloaded]
      headers:
        Kubejoin-Code: {$ref: "#/components/headers/Kubejoin-Code"}
        Retry-After: {$ref: "#/components/headers/Retry-After"}
      content:
        application/problem+json: {schema: {$ref: "#/components/schemas/Problem"}}
        text/plain: {schema: {type: string}}
    Conflict:
      description: "`conflict`: The current state does not allow this."
      x-codes: [conflict]
      headers: {Kubejoin-Code: {$ref: "#/components/headers/Kubejoin-Code"}}
      content:
        application/problem+json: {schema: {$ref: "#/components/schemas/Problem"}}
        text/plain: {schema: {type: string}}
    UrlTooLong:
      description: The HTTP server refused a long query before kubejoin saw it.
      content: {}
  schemas:
    Problem:
      type: object
      properties:
        type: {type: string}
        title: {type: string}
        status: {type: integer}
        code: {type: string, enum: [invalid_request, invalid_pass, invalid_proof, unauthenticated, forbidden, grant_revoked, grant_expired, grant_paused, grant_full, join_revoked, node_evicted, machine_not_listed, source_not_allowed, cluster_frozen, not_found, method_not_allowed, request_timeout, already_exists, conflict, check_loosened, name_taken, control_plane_busy, grant_invalid, pinning_unavailable, unsupported_cluster, too_large, too_many_requests, service_misconfigured, internal_error, cluster_unavailable, issuer_unavailable, overloaded], description: Stable. Decide by this.}
        detail: {type: string, description: "The cause and the fix, for people."}
        operations:
          type: array
          items:
            type: object
            properties:
              id: {type: string}
              method: {type: string}
              path: {type: string}
            required: [id, method, path]
          description: The operations that do what the commands in `detail` do.
        final: {type: boolean, description: "Waiting will not help, although machines usually retry this code."}
        requestId: {type: string, description: Finds the request in the service's log.}
      required: [type, title, status, code, detail]
      description: An RFC 9457 problem document.
      examples:
      - {type: urn:kubejoin:problem:not_found, title: Not found, status: 404, code: not_found, detail: 'There is no grant "workers". See them all with: kubejoin grant list'}
    Challenge:
      type: object
      properties:
        state: {type: string, enum: [challenged]}
        time: {type: string}
        challenge: {type: string}
      required: [state, time, challenge]
    CreateChallengeRequest:
      type: object
      properties:
        machineKey: {type: string, pattern: "^[0-9a-fA-F]{64}$", description: "Random, made once by the machine and sent with each call. It is what makes a retry free."}
        opening: {type: string, maxLength: 4096, description: "For a TPM: its endorsement key, a dot, and a loaded key's name, in base64. The default is ``."}
      required: [machineKey]
      additionalProperties: false
    Admission:
      type: object
      properties:
        id: {type: string}
        state: {type: string, enum: [admitted, joined], description: "`joined` if its Node has registered already."}
        nodeName: {type: string, description: The name that counts. Ask for the token under this name.}
        kubeletLabels: {type: array, items: {type: string}, description: "The labels to register with, as `KEY=VALUE`. The service adds the rest."}
        taints: {type: array, items: {type: string}, description: "The taints to register with, as `KEY=VALUE:EFFECT`."}
        address: {type: string, description: "The Node's address, from the inventory."}
        references: {type: array, items: {type: string}, description: "The grant's secret references, each as `FIELD=SECRET/KEY`."}
        secrets: {type: object, additionalProperties: {type: string}, description: "Their values in base64, by field."}
      required: [id, state, nodeName, kubeletLabels, taints, references, secrets]
    PendingJoin:
      type: object
      properties:
        id: {type: string}
        state: {type: string, enum: [waiting]}
        nodeName: {type: string}
        code: {type: string, description: "For the machine to print, so that the admin who approves it can compare."}
        detail: {type: string}
      required: [id, state, nodeName, detail]
    CreateJoinRequest:
      type: object
      properties:
        nodeName: {type: string, maxLength: 63, pattern: "^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$", description: The name that the machine asks for. A grant's fixed name or a proof overrides it.}
        machineKey: {type: string, pattern: "^[0-9a-fA-F]{64}$", description: "Random, made once by the machine and sent with each call. It is what makes a retry free."}
        formerName:
          anyOf:
          - {type: string, enum: ["-"]}
          - {type: string, maxLength: 63, pattern: "^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$"}
          description: The name under which the machine has reported so far, if it has another now. That record is dropped, unless it was given a secret.
        proof: {type: string, maxLength: 32768, description: "What the platform vouches with, where the grant requires it."}
        serial: {type: string, maxLength: 128, description: Shown to the admin who approves the machine.}
        uuid: {type: string, pattern: "^[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}$", description: "The system's UUID. With `serial` and `macs`, it finds the machine in an inventory."}
        macs: {type: array, items: {type: string, pattern: "^([0-9a-fA-F]{2}[:.-]?){5}[0-9a-fA-F]{2}$"}, maxItems: 32}
        addresses: {type: array, items: {type: string, maxLength: 45}, maxItems: 2, description: The node's own addresses. Its serving certificates may have these.}
        setup: {$ref: "#/components/schemas/ScriptSetup"}
        facts: {$ref: "#/components/schemas/NodeFacts"}
        expiredCertificate:
          type: object
          properties:
            publicKey: {type: string, maxLength: 4096, description: "The certificate's key, as DER."}
            signature: {type: string, maxLength: 4096, description: "Of `kubejoin comeback MACHINE_KEY`, with SHA-256."}
          additionalProperties: false
          description: Asks for a silent Node's name back. Without a signature by its newest key, an admin must approve.
        role: {type: string, enum: [worker, control-plane], description: The grant alone decides the role. A request that names another is refused.}
      required: [nodeName, machineKey]
      additionalProperties: false
    ScriptSetup:
      type: object
      properties:
        fields: {type: object, additionalProperties: {type: string, maxLength: 64}}
        key: {type: string, pattern: "^[0-9a-f]{64}$"}
      required: [fields, key]
      additionalProperties: false
      description: "For the script: digests of the fields that it applies, and its update key."
    NodeFacts:
      type: object
      properties:
        providerId: {type: string, pattern: "^[\\w:/.@=+-]{1,512}$"}
        labels: {type: object, additionalProperties: {type: string, maxLength: 63}, description: The values of the grant's labelsFrom. Other keys are ignored.}
        externalAddresses: {type: array, items: {type: string, maxLength: 45}, maxItems: 2}
        interface: {type: string, pattern: "^[\\w:/.@=+-]{1,512}$"}
        addressChosen: {type: boolean, description: "The grant, the inventory or the provisioner chose the address."}
        criSocket: {type: string, pattern: "^[\\w:/.@=+-]{1,512}$"}
        kubelet: {type: string, pattern: "^[\\w:/.@=+-]{1,512}$", description: The path of the program.}
        kubeadmVersion: {type: string, pattern: "^[\\w:/.@=+-]{1,512}$"}
        kubeadmFlags: {type: string, maxLength: 16384, description: "On a joined node: the kubelet's flags that kubeadm saved."}
        grantFlags: {type: string, maxLength: 8192, description: "On a joined node: the names of the flags that a grant gave it, one a line."}
        configDirectory: {type: string, pattern: "^[\\w:/.@=+-]{1,512}$", description: Where the kubelet's drop-ins are.}
        resolvConf: {type: string, pattern: "^[\\w:/.@=+-]{1,512}$", description: Set if the cluster's own setting would not work on this machine.}
        cgroupV1: {type: boolean}
      additionalProperties: false
      description: For the script. With these, the answer has its configuration files.
    JoinCredential:
      type: object
      properties:
        id: {type: string}
        state: {type: string, enum: [waiting, issued, approved, joined, failed, expired, revoked]}
        nodeName: {type: string, description: The name that counts.}
        distribution: {type: string}
        endpoint: {type: string, description: "`https://host:port`, as nodes reach the cluster."}
        token: {type: string, description: In the form that the node software takes.}
        expiresAt: {type: string, format: date-time}
        caCertificate: {type: string, description: "The cluster's CA bundle, in PEM."}
        caCertHashes: {type: array, items: {type: string}, description: "The SHA-256 of each CA certificate's public key, as kubeadm takes it."}
        kubernetesVersion: {type: string}
        certificateKey: {type: string, description: For a kubeadm control-plane node. It decrypts kubeadm-certs.}
        nodeSoftware: {type: string}
        expiresIn: {type: integer, description: "Seconds until the token expires, as a new machine's clock may be wrong."}
        pinned: {type: boolean, description: Whether the token gets a certificate for this name only.}
        providerId: {type: string, description: From the proof.}
        files: {type: object, additionalProperties: {type: string}, description: "With `facts`. In text, each is `file.NAME`, in base64."}
      required: [id, state, nodeName]
    JoinProgress:
      type: object
      properties:
        state: {type: string, enum: [waiting, issued, approved, joined, failed, expired, revoked]}
        detail: {type: string}
        servingCertificate: {type: string, enum: [pending, issued], description: For a joined machine that reports the step serving-certificate.}
      required: [state]
    ReportProgressRequest:
      type: object
      properties:
        machineKey: {type: string, pattern: "^[0-9a-fA-F]{64}$", description: "Random, made once by the machine and sent with each call. It is what makes a retry free."}
        formerName:
          anyOf:
          - {type: string, enum: ["-"]}
          - {type: string, maxLength: 63, pattern: "^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$"}
          description: The name under which the machine has reported so far, if it has another now. That record is dropped, unless it was given a secret.
        step: {type: string, pattern: "^[a-z0-9-]{1,32}$"}
        failure: {type: string, maxLength: 8192, description: "The cause on the first line, then the last lines of output."}
        check: {type: string, enum: [pending, passed], description: "`pending` with each poll, if the machine will check its Node. Then `passed`, or a failure."}
        warnings: {type: array, items: {type: string, maxLength: 1000}, maxItems: 80, description: All the machine's warnings so far. The join's record keeps the first 20.}
        leftControlPlane: {type: boolean, description: "With a failure: the machine has removed its etcd member and the keys."}
      required: [machineKey]
      additionalProperties: false
    JoinCheck:
      type: object
      properties:
        state: {type: string, enum: [checked]}
        nodeName: {type: string, description: The name that the machine would get.}
        address: {type: string, description: From its inventory entry.}
        refusals:
          type: array
          items:
            type: object
            properties:
              code: {type: string}
              detail: {type: string}
            required: [code, detail]
          description: Empty if it would get a token.
        waits: {type: array, items: {type: string}, description: What it would wait for.}
      required: [state, nodeName, refusals, waits]
    OwnNode:
      type: object
      properties:
        state: {type: string, enum: [joined]}
        ready: {type: boolean}
        labels: {type: array, items: {type: string}, description: As `key=value`.}
        taints: {type: array, items: {type: string}, description: "As `key=value:Effect`, or `key:Effect`."}
        addresses: {type: array, items: {type: string}, description: Its internal addresses.}
        providerId: {type: string}
        differences: {type: object, additionalProperties: {type: string}, description: "How it differs from `expected`, by the kubelet's flag. In text, each is `difference.FLAG`."}
      required: [state, ready, labels, taints, addresses]
    CheckNodeRequest:
      type: object
      properties:
        machineKey: {type: string, pattern: "^[0-9a-fA-F]{64}$", description: "Random, made once by the machine and sent with each call. It is what makes a retry free."}
        expected: {$ref: "#/components/schemas/ExpectedNode"}
        warnings: {type: array, items: {type: string, maxLength: 1000}, maxItems: 80, description: All the machine's warnings so far. The join's record keeps the first 20.}
      required: [machineKey]
      additionalProperties: false
    ExpectedNode:
      type: object
      properties:
        labels: {type: object, additionalProperties: {type: string, maxLength: 63}}
        taints:
          type: array
          items:
            type: object
            properties:
              key: {type: string, maxLength: 317}
              value: {type: string, maxLength: 63}
              effect: {type: string, enum: [NoSchedule, PreferNoSchedule, NoExecute]}
            required: [key, effect]
            additionalProperties: false
          maxItems: 64
        providerId: {type: string, maxLength: 1024}
        addresses: {type: array, items: {type: string, maxLength: 45}, maxItems: 2}
      required: [labels, taints]
      additionalProperties: false
      description: The file `expected` that came with the token.
    Update:
      type: object
      properties:
        state: {type: string, enum: [current, unconfirmed, updating]}
        nodeName: {type: string}
        changes: {type: array, items: {type: string}, description: For people.}
        fields: {type: array, items: {type: string}, description: The fields whose steps the machine runs again.}
        rejoin: {type: array, items: {type: string}, description: Changed fields that only a new join applies.}
        version: {type: string, description: The version to upgrade to.}
        apiServers: {type: array, items: {type: string}, description: "With `version`: each must report at least that version."}
        secrets: {type: object, additionalProperties: {type: string}, description: "In base64, by field."}
      required: [state, nodeName, changes, fields, rejoin]
    BeginUpdateRequest:
      type: object
      properties:
        machineKey: {type: string, pattern: "^[0-9a-fA-F]{64}$", description: Random for each update. The node has filed a CSR that is named after its hash.}
        updateKey: {type: string, pattern: "^[0-9a-fA-F]{64}$", description: "What the machine has kept since its join, or its first update."}
        fields: {type: object, additionalProperties: {type: string, maxLength: 64}}
        upgrade: {type: boolean}
        confirmed: {type: boolean, description: A person has seen an adopted node's first changes.}
        registered: {type: array, items: {type: string, maxLength: 400}, maxItems: 128, description: Labels and taints in its own settings.}
      required: [machineKey, updateKey, fields]
      additionalProperties: false
    UpdateProgress:
      type: object
      properties:
        state: {type: string, enum: [joined]}
        detail: {type: string}
        files: {type: object, additionalProperties: {type: string}, description: For the step `settings`.}
        servingCertificate: {type: string, enum: [pending, issued]}
      required: [state]
    ReportUpdateRequest:
      type: object
      properties:
        machineKey: {type: string, pattern: "^[0-9a-fA-F]{64}$", description: Random for each update. The node has filed a CSR that is named after its hash.}
        updateKey: {type: string, pattern: "^[0-9a-fA-F]{64}$", description: "What the machine has kept since its join, or its first update."}
        step: {type: string, enum: [settings, serving-certificate, done]}
        addresses: {type: array, items: {type: string, maxLength: 45}, maxItems: 2, description: The node's own.}
        facts: {$ref: "#/components/schemas/NodeFacts"}
        failure: {type: string, maxLength: 8192}
        warnings: {type: array, items: {type: string, maxLength: 1000}, maxItems: 80}
      required: [machineKey, updateKey, step]
      additionalProperties: false
    GetVendordataAnswer: {type: string}
    GetVendordataRequest:
      type: object
      properties:
        project-id: {type: string, pattern: "^[\\w-]{1,64}$"}
        instance-id: {type: string, pattern: "^[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}$"}
        metadata: {type: [object, "null"], additionalProperties: {}}
      required: [project-id, instance-id]
    Grant:
      type: object
      properties:
        name: {type: string}
        uid: {type: string}
        resourceVersion: {type: string}
        createdAt: {type: string, format: date-time}
        state: {type: string, enum: [active, paused, spent, expired, revoked, invalid, copied]}
        problem: {type: string, description: Why the state is `invalid` or `copied`.}
        readiness: {$ref: "#/components/schemas/GrantReadiness"}
        spec: {$ref: "#/components/schemas/GrantSpec"}
        status:
          type: object
          properties:
            passes:
              type: array
              items:
                type: object
                properties:
                  id: {type: string}
                  kid: {type: string, description: The key that signs it.}
                  notAfter: {type: string, format: date-time, description: When the overlap after a rotation ends. The current pass has none.}
                required: [id, kid]
              description: The passes that work, the current one first.
            revoked:
              type: object
              properties:
                at: {type: string, format: date-time}
                by: {type: string}
                reason: {type: string}
              required: [at, by]
            rotated:
              type: object
              properties:
                at: {type: string, format: date-time}
                by: {type: string}
                reason: {type: string}
              required: [at, by]
            paused:
              type: object
              properties:
                at: {type: string, format: date-time}
                by: {type: string}
                reason: {type: string}
              required: [at, by]
            spent:
              type: object
              properties:
                at: {type: string, format: date-time}
                join: {type: string}
                nodeName: {type: string}
              required: [at, join, nodeName]
            observedGeneration: {type: integer, description: The generation of the spec that state and conditions are about.}
            conditions:
              type: array
              items:
                type: object
                properties: {type: {type: string}, status: {type: string, enum: ["True", "False"]}, reason: {type: string}, message: {type: string}, observedGeneration: {type: integer}, lastTransitionTime: {type: string, format: date-time}}
                required: [type, status, reason, message, lastTransitionTime]
              description: "`Ready` says whether machines can join."
        warnings: {type: array, items: {type: string}, description: What the admin should know.}
        changes: {type: array, items: {$ref: "#/components/schemas/GrantChange"}, description: "In the answer to a PUT or PATCH: what that changed."}
        nodesBehind: {type: integer, description: "With a change of set-up: how many Nodes now need an update."}
      required: [name, uid, resourceVersion, createdAt, state, spec, status]
    GrantReadiness:
      type: object
      properties:
        ready: {type: boolean}
        reason: {type: string, description: "That of the `Ready` condition, or `Frozen`, `Full`, `Stalled` or `Unknown`."}
        message: {type: string}
      required: [ready, reason, message]
      description: "On request: whether a new machine could join at this moment."
    GrantSpec:
      type: object
      properties:
        expiresAt:
          anyOf:
          - {type: string, format: date-time}
          - {type: string, enum: [never]}
          description: When the grant and its passes stop working. It can be moved without changing user-data. With a proof or manual approval it may be never.
        description: {type: string, maxLength: 1024}
        role: {type: string, enum: [worker, control-plane], description: "With control-plane, each machine is given the cluster's keys. It cannot be changed later."}
        maxNodes: {type: integer, minimum: 1, maximum: 100000, description: How many machines may hold a place at once.}
        singleUse: {type: boolean, description: The first machine spends the grant for good.}
        nodeName: {type: string, maxLength: 63, pattern: "^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$", description: "The one name that a machine joins under, whatever its host's name."}
        nodeNamePattern: {type: string, maxLength: 128, pattern: "^[-a-z0-9.*?]+$", description: "The names that machines may take. * stands for any characters and ? for one."}
        tokenTtl: {type: string, pattern: "^(\\d{1,6}[smhd]){1,4}$|^0$", description: How long each token lives. The default is `15m`.}
        requirePinned: {type: boolean, description: Refuse to mint a token that could join under another name.}
        allowedSources: {type: array, items: {type: string, maxLength: 64}, minItems: 1, maxItems: 64, description: The CIDR ranges that machines may call from.}
        approval: {type: string, enum: [automatic, manual, unlisted], description: "With manual, each machine waits for an admin. With unlisted, only those that the inventory lacks do."}
        inventory: {type: boolean, description: "Admit only the machines that are listed for this grant, as JoinMachines."}
        proof:
          type: object
          properties:
            tpm:
              type: object
              properties:
                certificateAuthorities: {type: array, items: {type: string, maxLength: 65536}, minItems: 1, maxItems: 64, description: "CAs, in PEM, that issue endorsement certificates. Any TPM that one of them has certified may join."}
                tcti: {type: string, pattern: "^(device|swtpm|mssim|tabrmd):[\\w/.,=:-]{0,128}$", description: "How tpm2-tools reach the TPM. By default, device:/dev/tpmrm0."}
              additionalProperties: false
              description: A TPM 2.0 whose endorsement key is in the grant's inventory, is certified by a CA, or is accepted by an admin.
            awsRole:
              type: object
              properties:
                roles: {type: array, items: {type: string, maxLength: 600, pattern: "^(?:arn:(aws[a-z-]*):iam::(\\d{12}):role\\/(?:[!-~]*\\/)?)?([\\w+=,.@*?-]{1,64})$"}, minItems: 1, maxItems: 64, description: "Roles that only EC2 can assume, by ARN or by name. A name may have * and ?."}
                accounts: {type: array, items: {type: string, pattern: "^\\d{12}$"}, minItems: 1, maxItems: 64, description: Account ids. Required if a role is given by name.}
                stsUrl: {type: string, maxLength: 1024, description: "STS, where it is not at the region's usual address."}
                metadataUrl: {type: string, maxLength: 1024, pattern: "^https?:\\/\\/[\\w.~:/@%+=,!*[\\]-]+$", description: "The machine's metadata service, where it is not at the platform's usual address."}
              required: [roles]
              additionalProperties: false
              description: A request that an EC2 instance has signed with its role's credentials.
            azureAttested:
              type: object
              properties:
                subscriptions: {type: array, items: {type: string, pattern: "^[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}$"}, minItems: 1, maxItems: 64, description: Subscription ids. Azure signs every customer's documents.}
                certificateAuthorities: {type: array, items: {type: string, maxLength: 65536}, minItems: 1, maxItems: 64, description: "CAs, in PEM, to trust in place of Azure's usual roots. With the issuing CAs here, the service fetches nothing."}
                metadataUrl: {type: string, maxLength: 1024, pattern: "^https?:\\/\\/[\\w.~:/@%+=,!*[\\]-]+$", description: "The machine's metadata service, where it is not at the platform's usual address."}
              required: [subscriptions]
              additionalProperties: false
              description: An Azure virtual machine's attested document.
            oidc:
              type: object
              properties:
                issuer: {type: string, pattern: "^[!-~]{1,512}$", description: "The token's iss claim, exactly."}
                jwksUrl: {type: string, maxLength: 1024, description: Where the service fetches the issuer's keys.}
                jwks: {type: string, maxLength: 32768, description: "The issuer's public keys, as the text of a JSON Web Key Set."}
                audience: {type: string, pattern: "^[!-~]{1,512}$", description: "What the token must be for. By default, kubejoin:CLUSTER_ID."}
                claims: {type: object, additionalProperties: {type: array, items: {type: string, minLength: 1, maxLength: 512}, minItems: 1, maxItems: 64}, description: "For each claim, the values that it may have. * stands for any characters and ? for one."}
                machineClaim: {type: string, pattern: "^[!-<>-~]{1,256}$", description: "The claim that tells one machine from another. By default, sub."}
                nodeNameClaim: {type: string, pattern: "^[!-<>-~]{1,256}$", description: The claim that holds the node name.}
                providerIdClaim: {type: string, pattern: "^[!-<>-~]{1,256}$", description: The claim that holds the provider id.}
                tokenFile: {type: string, maxLength: 1024, description: The file on the machine that holds the token.}
                tokenCommand: {type: string, minLength: 1, maxLength: 16384, description: A shell command that prints the token. KUBEJOIN_AUDIENCE holds the audience.}
              required: [issuer, claims]
              additionalProperties: false
              description: A JWT from any OIDC issuer.
            gcp:
              type: object
              properties:
                projects: {type: array, items: {type: string, pattern: "^[a-z][-a-z0-9.:]{3,99}$"}, minItems: 1, maxItems: 64, description: Project ids. Google's issuer vouches for every customer's instances.}
                zones: {type: array, items: {type: string, pattern: "^[!-~]{1,512}$"}, minItems: 1, maxItems: 64, description: "Zones, with * and ?."}
                serviceAccounts: {type: array, items: {type: string, pattern: "^[!-~]{1,512}$"}, minItems: 1, maxItems: 64, description: "Their addresses, with * and ?."}
                audience: {type: string, pattern: "^[!-~]{1,512}$", description: "What the token must be for. By default, kubejoin:CLUSTER_ID."}
                jwksUrl: {type: string, maxLength: 1024, description: Where the service fetches the issuer's keys.}
                jwks: {type: string, maxLength: 32768, description: "The issuer's public keys, as the text of a JSON Web Key Set."}
                metadataUrl: {type: string, maxLength: 1024, pattern: "^https?:\\/\\/[\\w.~:/@%+=,!*[\\]-]+$", description: "The machine's metadata service, where it is not at the platform's usual address."}
              required: [projects]
              additionalProperties: false
              description: A Compute Engine instance's identity token.
            aws:
              type: object
              properties:
                accounts: {type: array, items: {type: string, pattern: "^\\d{12}$"}, minItems: 1, maxItems: 64, description: Account ids. AWS signs every customer's documents.}
                regions: {type: object, additionalProperties: {type: string, maxLength: 4096}, description: "The regions that may join, each with the RSA certificate that AWS publishes for it."}
                images: {type: array, items: {type: string, pattern: "^ami-[0-9a-f]{8,17}$"}, minItems: 1, maxItems: 64, description: AMI ids.}
                privateRanges: {type: array, items: {type: string, maxLength: 64}, minItems: 1, maxItems: 64, description: CIDR ranges for the instance's private address.}
                maxAge: {type: string, pattern: "^(\\d{1,6}[smhd]){1,4}$|^0$", description: How long after its launch an instance may ask for a token. The default is `30m`.}
                nodeName: {type: string, enum: [instance-id, private-dns], description: "Name the Node after the instance id, or its private DNS name. The default is `instance-id`."}
                metadataUrl: {type: string, maxLength: 1024, pattern: "^https?:\\/\\/[\\w.~:/@%+=,!*[\\]-]+$", description: "The machine's metadata service, where it is not at the platform's usual address."}
              required: [accounts, regions]
              additionalProperties: false
              description: An EC2 instance's signed identity document.
            azure: {description: Refused. Use azureAttested.}
          additionalProperties: false
          description: What a machine's platform must vouch for. With it, the pass alone joins nothing.
        vendordata:
          type: object
          properties:
            keystoneUrl: {type: string, maxLength: 1024, description: Such as https://keystone.example.com:5000/v3.}
            novaUserId: {type: string, pattern: "^[\\w-]{1,64}$", description: "The id, not the name, of the user in Nova's [vendordata_dynamic_auth]."}
            projects: {type: array, items: {type: string, pattern: "^[\\w-]{1,64}$"}, minItems: 1, maxItems: 64, description: The ids of the projects whose instances get a pass.}
            metadata: {type: object, additionalProperties: {type: string, maxLength: 255}, description: "Only instances with these properties get one. Tenants set them, so they select and do not prove."}
          required: [keystoneUrl, novaUserId, projects]
          additionalProperties: false
          description: Lets OpenStack's Nova fetch a pass for each instance, as dynamic vendordata.
        deadNodes:
          type: object
          properties:
            after: {type: string, pattern: "^(\\d{1,6}[smhd]){1,4}$|^0$", description: How long a Node must have been not ready.}
            action: {type: string, enum: [replace, remove], description: "replace: a namesake takes over. remove: the sweep also deletes it."}
          required: [after, action]
          additionalProperties: false
          description: What becomes of this grant's own dead Nodes. By default, nothing.
        labels: {type: object, additionalProperties: {type: string, maxLength: 63}, description: "Labels for each Node. They are set-up, not a boundary."}
        labelsFrom: {type: object, additionalProperties: {type: string, maxLength: 256, pattern: "^([\\w:/.@=+-]|\\{\\w[\\w.-]*\\})+$"}, description: "Labels in whose values each {KEY} is replaced by the output of `cloud-init query KEY`."}
        annotations: {type: object, additionalProperties: {type: string, maxLength: 4096}, description: Annotations that the service puts on each Node when it has registered.}
        taints:
          type: array
          items:
            type: object
            properties:
              key: {type: string, maxLength: 317}
              value: {type: string, maxLength: 63}
              effect: {type: string, enum: [NoSchedule, PreferNoSchedule, NoExecute]}
            required: [key, effect]
            additionalProperties: false
          maxItems: 32
          description: Taints that each Node registers with.
        servingCertificates: {type: boolean, description: "Have kubelets ask for serving certificates, and approve those."}
        servingRanges: {type: array, items: {type: string, maxLength: 64}, maxItems: 64, description: More addresses that a serving certificate may have.}
        servingNames: {type: array, items: {type: string, pattern: "^[-a-z0-9.*?]{1,253}$"}, maxItems: 64, description: "More DNS names that a serving certificate may have, with * and ?."}
        nodeSoftware: {type: string, maxLength: 32, description: "What the machine runs. By default, the distribution's own."}
        waitFor: {type: string, pattern: "^(\\d{1,6}[smhd]){1,4}$|^0$", description: "How long a machine retries passing faults, a full grant, a taken name or a freeze. The default is `10m`."}
        skipPrepare: {type: boolean, description: "For baked images: install nothing, and leave swap, the kernel and the runtime's settings alone."}
        nodeNameFrom: {type: string, enum: [short, fqdn, suffixed], description: "The short host name (the default), the FQDN, or the short name with a suffix stable for each machine."}
        nodeIP:
          type: object
          properties:
            interface: {type: string, pattern: "^\\w[\\w.-]{0,14}$", description: Take the address from this interface.}
            cidrs: {type: array, items: {type: string, maxLength: 64}, minItems: 1, maxItems: 16, description: Take an address in one of these ranges.}
            families: {type: array, items: {type: string, enum: [IPv4, IPv6]}, minItems: 1, maxItems: 2, description: "One address of each, in this order. By default, the families of the cluster's Services."}
          additionalProperties: false
          description: How the node chooses its address. By default, the one that it reaches the API server from.
        nodeExternalIP:
          type: object
          properties:
            interface: {type: string, pattern: "^\\w[\\w.-]{0,14}$", description: Take the address from this interface.}
            template: {type: string, maxLength: 256, pattern: "^([\\w:/.@=+-]|\\{\\w[\\w.-]*\\})+$", description: "An address, or a {KEY} of cloud-init's instance data."}
            command: {type: string, minLength: 1, maxLength: 16384, description: "A shell command that prints the address, or one of each family."}
          additionalProperties: false
          description: Where the Node's external address comes from, on k3s and RKE2.
        providerId:
          type: object
          properties:
            preset: {type: string, enum: [aws, digitalocean, hetzner, openstack], description: "A cloud's usual form, filled from cloud-init's instance data."}
            template: {type: string, maxLength: 256, pattern: "^([\\w:/.@=+-]|\\{\\w[\\w.-]*\\})+$", description: "An id in which each {KEY} is replaced by the output of `cloud-init query KEY`."}
            command: {type: string, minLength: 1, maxLength: 16384, description: A shell command that prints the id.}
          additionalProperties: false
          description: Where the provider id comes from. One that a platform proof gives wins.
        externalCloudProvider: {type: boolean, description: Leave the Node for a cloud controller to initialise.}
        kubeletArgs: {type: object, additionalProperties: {type: string, maxLength: 1024, pattern: "^[\\w!#%&()*+,./:;<=>?@^|~[\\]{}-]*$"}, description: 'More kubelet flags, by name without "--".'}
        kubeletConfig: {type: object, additionalProperties: {}, description: "Settings of a KubeletConfiguration, such as shutdownGracePeriod. They are laid over the cluster's."}
        keepSwap: {type: boolean, description: "Leave swap on, and tell the kubelet to accept it."}
        runtime: {type: string, enum: [containerd, crio, existing], description: "The container runtime for kubeadm and plain kubelet: containerd by default, or CRI-O if the image has only that. existing is left as it is."}
        criSocket: {type: string, maxLength: 107, pattern: "^(\\/[\\w.@+-]+)+$", description: "The path of the runtime's socket, where it is not the usual one."}
        clusterDomain: {type: string, maxLength: 253, pattern: "^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$", description: "The cluster's DNS domain, where the cluster does not say. By default, cluster.local."}
        proxy:
          type: object
          properties:
            url: {type: string, maxLength: 1024, pattern: "^https?:\\/\\/[\\w.~:/@%+=,!*[\\]-]+$", description: Such as http://user:password@proxy.example.com:3128.}
            noProxy: {type: array, items: {type: string, pattern: "^[\\w.:/*-]{1,253}$"}, maxItems: 64, description: "What to reach directly, besides the cluster's and the machine's own addresses."}
            passwordFrom:
              type: object
              properties:
                secretKeyRef:
                  type: object
                  properties:
                    name: {type: string, maxLength: 253, pattern: "^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$", description: A Secret in namespace kubejoin-secrets.}
                    key: {type: string, pattern: "^[\\w.-]{1,253}$"}
                  required: [name, key]
                  additionalProperties: false
              required: [secretKeyRef]
              additionalProperties: false
              description: The password of the user in url. Machines then reach the service itself without the proxy.
          required: [url]
          additionalProperties: false
          description: An HTTP proxy for the first fetch, packages and the container runtime. Changing it changes user-data.
        caCertificates: {type: array, items: {type: string, maxLength: 32768}, maxItems: 16, description: "Certificates, in PEM, to add to the machine's trust store."}
        registryMirrors: {type: object, additionalProperties: {type: array, items: {type: string, maxLength: 1024, pattern: "^https?:\\/\\/[\\w.~:/@%+=,!*[\\]-]+$"}, minItems: 1, maxItems: 8}, description: "For each image registry, the URLs of its mirrors, in the order to try them."}
        registries:
          type: array
          items:
            type: object
            properties:
              host: {type: string, pattern: "^[a-z0-9][a-z0-9.-]{0,252}(:\\d{1,5})?$", description: "A registry or a mirror, with its port if it has one."}
              username: {type: string, pattern: "^[!-9;-~]{1,256}$"}
              passwordFrom:
                type: object
                properties:
                  secretKeyRef:
                    type: object
                    properties:
                      name: {type: string, maxLength: 253, pattern: "^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$", description: A Secret in namespace kubejoin-secrets.}
                      key: {type: string, pattern: "^[\\w.-]{1,253}$"}
                    required: [name, key]
                    additionalProperties: false
                required: [secretKeyRef]
                additionalProperties: false
                description: Its password or access token.
            required: [host, username, passwordFrom]
            additionalProperties: false
          maxItems: 16
          description: Credentials for image registries and their mirrors.
        repositories:
          type: object
          properties:
            kubernetes:
              type: object
              properties:
                url: {type: string, maxLength: 1024, pattern: "^https?:\\/\\/[\\w.~:/@%+=,!*[\\]-]+$", description: The base URL of the mirror.}
                key: {type: string, maxLength: 32768, description: "The key that signs it, ASCII-armoured. By default it is downloaded from the mirror."}
              required: [url]
              additionalProperties: false
              description: For kubeadm and the kubelet. It holds v1.NN/deb/ and v1.NN/rpm/.
            crio:
              type: object
              properties:
                url: {type: string, maxLength: 1024, pattern: "^https?:\\/\\/[\\w.~:/@%+=,!*[\\]-]+$", description: The base URL of the mirror.}
                key: {type: string, maxLength: 32768, description: "The key that signs it, ASCII-armoured. By default it is downloaded from the mirror."}
              required: [url]
              additionalProperties: false
              description: For CRI-O. It holds v1.NN/deb/ and v1.NN/rpm/.
            docker:
              type: object
              properties:
                url: {type: string, maxLength: 1024, pattern: "^https?:\\/\\/[\\w.~:/@%+=,!*[\\]-]+$", description: The base URL of the mirror.}
                key: {type: string, maxLength: 32768, description: "The key that signs it, ASCII-armoured. By default it is downloaded from the mirror."}
              required: [url]
              additionalProperties: false
              description: For containerd where the system has none that suits the cluster. It holds centos/, debian/ or ubuntu/.
          additionalProperties: false
          description: Mirrors of the package repositories that the script adds. Signatures are always checked.
        packages: {type: array, items: {type: string, pattern: "^[A-Za-z0-9][\\w.+-]{0,127}$"}, maxItems: 64, description: "More packages to install with apt, dnf or zypper."}
        files:
          type: array
          items:
            type: object
            properties:
              path: {type: string, maxLength: 1024, description: An absolute path. Missing directories are made.}
              content: {type: string, maxLength: 65536, description: The text of the file.}
              contentFrom:
                type: object
                properties:
                  secretKeyRef:
                    type: object
                    properties:
                      name: {type: string, maxLength: 253, pattern: "^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$", description: A Secret in namespace kubejoin-secrets.}
                      key: {type: string, pattern: "^[\\w.-]{1,253}$"}
                    required: [name, key]
                    additionalProperties: false
                required: [secretKeyRef]
                additionalProperties: false
                description: The bytes of the file, from a Secret.
              mode: {type: string, pattern: "^0?[0-7]{3}$", description: "By default, 0644, or 0600 with contentFrom."}
            required: [path]
            additionalProperties: false
          maxItems: 32
          description: Files to write before anything is installed.
        env:
          type: array
          items:
            type: object
            properties:
              name: {type: string, pattern: "^[A-Za-z_]\\w{0,127}$"}
              value: {type: string, maxLength: 4096}
              valueFrom:
                type: object
                properties:
                  secretKeyRef:
                    type: object
                    properties:
                      name: {type: string, maxLength: 253, pattern: "^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$", description: A Secret in namespace kubejoin-secrets.}
                      key: {type: string, pattern: "^[\\w.-]{1,253}$"}
                    required: [name, key]
                    additionalProperties: false
                required: [secretKeyRef]
                additionalProperties: false
            required: [name]
            additionalProperties: false
          maxItems: 32
          description: Environment variables for the grant's commands.
        preJoin: {type: array, items: {type: string, minLength: 1, maxLength: 16384}, maxItems: 32, description: "Shell commands to run once the host is prepared, before any token."}
        postJoin: {type: array, items: {type: string, minLength: 1, maxLength: 16384}, maxItems: 32, description: Shell commands to run once the Node has registered.}
        onFailure:
          type: object
          properties:
            command: {type: string, minLength: 1, maxLength: 16384, description: A shell command. KUBEJOIN_FAILURE holds the cause.}
            powerOff: {type: boolean, description: "Power the machine off, after the command."}
          additionalProperties: false
          description: What a machine does when its join has failed for good.
        ignorePreflightErrors: {type: array, items: {type: string, pattern: "^[A-Za-z][\\w.:/-]{0,127}$"}, maxItems: 32, description: "kubeadm's checks whose errors are only warnings, or all."}
        kubeadm:
          type: object
          properties:
            patches: {type: string, maxLength: 1024, description: A directory of kubeadm's patches. The grant's files can fill it.}
            skipPhases: {type: array, items: {type: string, maxLength: 64}, maxItems: 16}
            imagePullPolicy: {type: string, enum: [Always, IfNotPresent, Never], description: For the control plane's images.}
            parallelImagePulls: {type: boolean, description: Sets imagePullSerial to false. From Kubernetes 1.31.}
            bindPort: {type: integer, minimum: 1, maximum: 65535, description: "The new API server's port. By default, the others'."}
            timeouts:
              type: object
              properties:
                controlPlaneComponentHealthCheck: {type: string, pattern: "^(\\d{1,6}[smhd]){1,4}$|^0$"}
                kubeletHealthCheck: {type: string, pattern: "^(\\d{1,6}[smhd]){1,4}$|^0$"}
                kubernetesAPICall: {type: string, pattern: "^(\\d{1,6}[smhd]){1,4}$|^0$"}
                etcdAPICall: {type: string, pattern: "^(\\d{1,6}[smhd]){1,4}$|^0$"}
                discovery: {type: string, pattern: "^(\\d{1,6}[smhd]){1,4}$|^0$"}
              additionalProperties: false
              description: From Kubernetes 1.31. tlsBootstrap follows tokenTtl.
          additionalProperties: false
          description: More of kubeadm's JoinConfiguration.
        softwareVersion: {type: string, pattern: "^v1\\.\\d{1,3}\\.\\d{1,3}(-[a-z0-9.]{1,16})?\\+[a-z0-9.]{1,16}$", description: "The release of k3s, RKE2 or k0s to install. By default, the cluster's."}
        releaseMirror: {type: string, maxLength: 1024, pattern: "^https?:\\/\\/[\\w.~:/@%+=,!*[\\]-]+$", description: "Stands in for https://github.com when downloading k3s, RKE2, k0s and CNI plugins."}
        snap:
          type: object
          properties:
            channel: {type: string, pattern: "^1\\.\\d{1,3}(-strict)?\\/(stable|candidate|beta|edge)$", description: "By default, the stable channel of the cluster's version."}
            storeProxy:
              type: object
              properties:
                url: {type: string, maxLength: 1024, pattern: "^https?:\\/\\/[\\w.~:/@%+=,!*[\\]-]+$", description: "Its address, http or https."}
                id: {type: string, pattern: "^[\\w-]{1,64}$", description: Its store id.}
              required: [url, id]
              additionalProperties: false
              description: A Snap Store Proxy to install from.
          additionalProperties: false
          description: Where the MicroK8s snap comes from.
        k0sController:
          type: object
          properties:
            config: {type: string, maxLength: 65536, description: An existing controller's k0s.yaml. Its own addresses are replaced with the machine's.}
            args: {type: array, items: {type: string, pattern: "^--[a-z][-a-z0-9]*(=[\\w.,:/=@+-]*)?$"}, maxItems: 32, description: The flags that the other controllers run with.}
          required: [config]
          additionalProperties: false
          description: How a k0s controller is configured. It is for a grant whose role is control-plane.
        serverTokenFrom:
          type: object
          properties:
            secretKeyRef:
              type: object
              properties:
                name: {type: string, maxLength: 253, pattern: "^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$", description: A Secret in namespace kubejoin-secrets.}
                key: {type: string, pattern: "^[\\w.-]{1,253}$"}
              required: [name, key]
              additionalProperties: false
          required: [secretKeyRef]
          additionalProperties: false
          description: The server token of k3s or RKE2. It is for a grant whose role is control-plane.
      required: [expiresAt]
      additionalProperties: false
      description: Who may join and how their nodes are set up. Whoever holds the pass can read all of it, and whoever can write it is root on its future machines, and on its nodes once they are updated.
    GrantChange:
      type: object
      properties:
        field: {type: string, description: "Such as `maxNodes`, `labels.pool` or `files[/etc/motd].content`."}
        action: {type: string, enum: [added, removed, changed]}
        from: {type: string}
        to: {type: string}
        loosens: {type: boolean, description: "The field is a check, and now allows something that it did not."}
      required: [field, action]
      description: Values that could hold a secret, such as commands and the content of files, are left out.
    CreateGrantRequest:
      type: object
      properties:
        name: {type: string, maxLength: 63, pattern: "^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$"}
        spec:
          anyOf: [{$ref: "#/components/schemas/GrantSpec"}, {$ref: "#/components/schemas/ControlPlaneGrantDraft"}]
        source: {type: string, maxLength: 256, description: The file or tool that the spec comes from. A check may be loosened by the user and source that added it.}
        dryRun: {type: boolean, description: "Make every check, and store nothing."}
      required: [name, spec]
      additionalProperties: false
    ControlPlaneGrantDraft:
      type: object
      properties:
        role: {type: string, enum: [control-plane]}
      required: [role]
      additionalProperties: {}
      description: A control-plane GrantSpec that leaves out expiresAt. A new grant lasts 2h, and one that exists keeps its expiry.
    GrantList:
      type: object
      properties:
        items: {type: array, items: {$ref: "#/components/schemas/Grant"}}
        next: {type: string, description: "Present while there may be more, even after a short page."}
      required: [items]
    ReplaceGrantRequest:
      type: object
      properties:
        spec:
          anyOf: [{$ref: "#/components/schemas/GrantSpec"}, {$ref: "#/components/schemas/ControlPlaneGrantDraft"}]
        resourceVersion: {type: string, maxLength: 64, description: Refuse if the grant has changed since this version.}
        source: {type: string, maxLength: 256, description: The file or tool that the spec comes from. A check may be loosened by the user and source that added it.}
        named: {type: array, items: {type: string, maxLength: 64}, maxItems: 128, description: "For an edit: the fields that it means to change. It may loosen those."}
        force: {type: boolean, description: Also remove or loosen checks that someone else added.}
        dryRun: {type: boolean, description: "Make every check, and store nothing."}
      required: [spec]
      additionalProperties: false
    PatchGrantRequest:
      type: object
      properties:
        spec: {type: object, additionalProperties: {}}
        resourceVersion: {type: string, maxLength: 64, description: Refuse if the grant has changed since this version.}
        dryRun: {type: boolean, description: "Make every check, and store nothing."}
      required: [spec]
      additionalProperties: false
    Revocation:
      type: object
      properties:
        dryRun: {type: boolean, description: Nothing was changed. The other fields say what the call would do.}
        complete: {type: boolean, description: False if any token may be left. Repeat the call until it is true.}
        deleted: {type: array, items: {type: string}, description: The ids of the tokens that this call deleted.}
        failed: {type: array, items: {$ref: "#/components/schemas/RevocationFault"}, description: What could not be done.}
        remaining: {type: integer, description: "How many tokens were left for the next call, to keep this one short."}
        tokensValidUntil: {type: string, format: date-time, description: The last time at which one of the tokens may still authenticate.}
        stillTrusted: {type: array, items: {$ref: "#/components/schemas/TrustedMachine"}, description: Machines that may hold a certificate. Revoking does not touch them; evicting does.}
        clashes: {type: array, items: {$ref: "#/components/schemas/NameClash"}, description: "Certificates that count as another machine's Node, or are for another name than their join's."}
        unpinned: {type: integer, description: "How many of the tokens could take a certificate under any name, unseen."}
        remains: {type: string, description: What else those tokens may have led to.}
      required: [complete, deleted, failed, remaining, tokensValidUntil, stillTrusted, unpinned]
    RevocationFault:
      type: object
      properties:
        tokenId: {type: string}
        detail: {type: string}
      required: [detail]
    TrustedMachine:
      type: object
      properties:
        nodeName: {type: string}
        join: {type: string}
        registered: {type: boolean}
        released: {type: boolean, description: "It gave up its name and place, but its certificate can register again."}
      required: [nodeName, join, registered]
    NameClash:
      type: object
      properties:
        nodeName: {type: string}
        join: {type: string}
        detail: {type: string}
      required: [nodeName, join, detail]
    RevokeGrantRequest:
      type: object
      properties:
        reason: {type: string, maxLength: 512, description: Kept on the object and in the audit log.}
        dryRun: {type: boolean, description: Only say what would be done.}
      additionalProperties: false
    Pause:
      type: object
      properties:
        dryRun: {type: boolean, description: Nothing was changed. The other fields say what the call would do.}
        complete: {type: boolean, description: False if any token may be left. Repeat the call until it is true.}
        deleted: {type: array, items: {type: string}, description: The ids of the tokens that this call deleted.}
        failed: {type: array, items: {$ref: "#/components/schemas/RevocationFault"}, description: What could not be done.}
        remaining: {type: integer, description: "How many tokens were left for the next call, to keep this one short."}
        tokensValidUntil: {type: string, format: date-time, description: The last time at which one of the tokens may still authenticate.}
        stillTrusted: {type: array, items: {$ref: "#/components/schemas/TrustedMachine"}, description: Machines that may hold a certificate. Revoking does not touch them; evicting does.}
        clashes: {type: array, items: {$ref: "#/components/schemas/NameClash"}, description: "Certificates that count as another machine's Node, or are for another name than their join's."}
        unpinned: {type: integer, description: "How many of the tokens could take a certificate under any name, unseen."}
        remains: {type: string, description: What else those tokens may have led to.}
        paused:
          type: object
          properties:
            at: {type: string, format: date-time}
            by: {type: string}
            reason: {type: string}
          required: [at, by]
          description: Who paused it first.
      required: [complete, deleted, failed, remaining, tokensValidUntil, stillTrusted, unpinned, paused]
    PauseGrantRequest:
      type: object
      properties:
        reason: {type: string, maxLength: 512, description: Kept on the object and in the audit log.}
        dryRun: {type: boolean, description: Only say what would be done.}
      additionalProperties: false
    Resumption:
      type: object
      properties:
        wasPaused:
          type: object
          properties:
            at: {type: string, format: date-time}
            by: {type: string}
            reason: {type: string}
          required: [at, by]
          description: The pause that ended, if there was one.
    ResumeGrantRequest:
      type: object
      properties:
        reason: {type: string, maxLength: 512, description: Kept on the object and in the audit log.}
      additionalProperties: false
    Egress:
      type: object
      properties:
        hosts: {type: array, items: {type: string}}
      required: [hosts]
    UserData:
      type: object
      properties:
        format: {type: string}
        userData: {type: string, description: "It holds the pass, which is a secret."}
        contentType: {type: string}
        passId: {type: string}
        expiresAt:
          anyOf:
          - {type: string, format: date-time}
          - {type: string, enum: [never]}
          description: The grant's expiry.
        warnings: {type: array, items: {type: string}, description: What the admin should know.}
      required: [format, userData, contentType, passId, expiresAt, warnings]
    RenderUserDataRequest:
      type: object
      properties:
        format: {type: string, enum: [pass, curl, sh, cloud-config, mime, include, maas, nocloud, ignition, lima, capi, hetzner-autoscaler, secret], description: The default is `mime`.}
        with: {type: array, items: {type: string, maxLength: 65536}, maxItems: 16, description: "mime and formats that hold it: the texts of your own cloud-configs and scripts, which run first."}
        imageTrustsCa: {type: boolean, description: "include, nocloud: the image trusts the service's private CA."}
        machine: {type: string, pattern: "^[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}$", description: "nocloud: the machine's system UUID. By default, cloud-init fills it in."}
        network: {type: string, enum: [user-v2, shared], description: "lima: the network. By default, user-v2."}
        secretName: {type: string, maxLength: 63, pattern: "^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$", description: "capi, secret: the Secret's name. By default, GRANT-bootstrap."}
        secretNamespace: {type: string, maxLength: 63, pattern: "^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$", description: "capi, secret: the Secret's namespace."}
        capiCluster: {type: string, maxLength: 63, pattern: "^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$", description: "capi: the Cluster's name, for the Secret's label."}
        bootstrapFormat: {type: string, enum: [cloud-config, ignition], description: "capi: what the image reads. By default, cloud-config."}
      additionalProperties: false
    GrantRotation:
      type: object
      properties:
        dryRun: {type: boolean}
        grant: {$ref: "#/components/schemas/Grant"}
        revocation: {$ref: "#/components/schemas/Revocation"}
        warnings: {type: array, items: {type: string}, description: What the admin should know.}
      required: [grant, warnings]
      description: It has a `revocation` only with no overlap.
    RotateGrantRequest:
      type: object
      properties:
        reason: {type: string, maxLength: 512, description: Kept on the object and in the audit log.}
        dryRun: {type: boolean, description: Only say what would be done.}
        overlap: {type: string, pattern: "^(\\d{1,6}[smhd]){1,4}$|^0$", description: How long earlier passes keep working. 0 ends them and their tokens now. The default is `0`.}
      additionalProperties: false
    MachineImport:
      type: object
      properties:
        added: {type: integer}
        changed: {type: integer}
        unchanged: {type: integer}
        remaining: {type: integer, description: How many this call had no time to write. Send the same request until it is 0.}
        warnings: {type: array, items: {type: string}}
      required: [added, changed, unchanged, remaining, warnings]
    ImportMachinesRequest:
      type: object
      properties:
        machines: {type: array, items: {$ref: "#/components/schemas/MachineEntry"}, maxItems: 10000}
        dryRun: {type: boolean, description: "Make every check, and store nothing."}
      required: [machines]
      additionalProperties: false
    MachineEntry:
      type: object
      properties:
        nodeName: {type: string, maxLength: 63, pattern: "^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$", description: The name that the machine joins under.}
        serial: {type: string, maxLength: 64, pattern: "^[!-~]([ -~]*[!-~])?$", description: The system's serial number.}
        uuid: {type: string, pattern: "^[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}$", description: The system's UUID.}
        macs: {type: array, items: {type: string, pattern: "^([0-9a-fA-F]{2}[:.-]?){5}[0-9a-fA-F]{2}$"}, maxItems: 32, description: MAC addresses. Any one of them matches.}
        tpmKey: {type: string, pattern: "^sha256:[0-9a-f]{64}$", description: The hash of its TPM's RSA endorsement key. An entry that has one is matched by nothing else.}
        labels: {type: object, additionalProperties: {type: string, maxLength: 63}, description: Laid over the grant's.}
        taints:
          type: array
          items:
            type: object
            properties:
              key: {type: string, maxLength: 317}
              value: {type: string, maxLength: 63}
              effect: {type: string, enum: [NoSchedule, PreferNoSchedule, NoExecute]}
            required: [key, effect]
            additionalProperties: false
          maxItems: 32
          description: Laid over the grant's.
        address: {type: string, maxLength: 45, description: The Node's address. The machine must have it already.}
        source: {type: string, maxLength: 128, description: "Where it was written, such as `line 7`, for error messages."}
        accepted:
          type: object
          properties:
            at: {type: string, format: date-time}
            by: {type: string}
            reason: {type: string}
          required: [at, by]
          description: An earlier approval of its TPM key. It needs the right to approve joins.
      required: [nodeName]
      additionalProperties: false
    MachineList:
      type: object
      properties:
        items: {type: array, items: {$ref: "#/components/schemas/Machine"}}
      required: [items]
    Machine:
      type: object
      properties:
        grant: {type: string, maxLength: 63, pattern: "^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$", description: The grant whose inventory this belongs to.}
        nodeName: {type: string, maxLength: 63, pattern: "^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$", description: The name that the machine joins under.}
        serial: {type: string, maxLength: 64, pattern: "^[!-~]([ -~]*[!-~])?$", description: The system's serial number.}
        uuid: {type: string, pattern: "^[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}$", description: The system's UUID.}
        macs: {type: array, items: {type: string, pattern: "^([0-9a-fA-F]{2}[:.-]?){5}[0-9a-fA-F]{2}$"}, maxItems: 32, description: MAC addresses. Any one of them matches.}
        tpmKey: {type: string, pattern: "^sha256:[0-9a-f]{64}$", description: The hash of its TPM's RSA endorsement key. An entry that has one is matched by nothing else.}
        labels: {type: object, additionalProperties: {type: string, maxLength: 63}, description: Laid over the grant's.}
        taints:
          type: array
          items:
            type: object
            properties:
              key: {type: string, maxLength: 317}
              value: {type: string, maxLength: 63}
              effect: {type: string, enum: [NoSchedule, PreferNoSchedule, NoExecute]}
            required: [key, effect]
            additionalProperties: false
          maxItems: 32
          description: Laid over the grant's.
        address: {type: string, maxLength: 45, description: The Node's address. The machine must have it already.}
        accepted:
          type: object
          properties:
            at: {type: string, format: date-time}
            by: {type: string}
            reason: {type: string}
          required: [at, by]
          description: The approval by which an admin accepted its TPM key.
        state: {type: string, enum: [waiting, issued, approved, joined, failed, expired, revoked, missing, invalid, unlisted], description: "That of its latest join. `missing` if it has none, or its Node has gone."}
        join: {type: string, description: "For an `unlisted` machine: the join by which it asked."}
        problem: {type: string, description: "Why the entry is `invalid`, or why its join failed."}
      required: [grant, nodeName, state]
    RemovedMachine:
      type: object
      properties:
        grant: {type: string}
        nodeName: {type: string}
      required: [grant, nodeName]
    GrantDraft:
      type: object
      properties:
        spec: {type: object, additionalProperties: {}}
        named: {type: array, items: {type: string}, description: "The fields that the flags speak of, for a PUT of the spec."}
        faults:
          type: array
          items:
            type: object
            properties:
              flag: {type: string}
              detail: {type: string}
            required: [detail]
      required: [named, faults]
    DraftGrantRequest:
      type: object
      properties:
        name: {type: string, maxLength: 256, description: "For a new grant, which gets the usual expiry."}
        spec: {type: object, additionalProperties: {}, description: The spec to start from.}
        flags:
          type: object
          additionalProperties:
            anyOf:
            - {type: string}
            - {type: array, items: {type: string}, maxItems: 256}
            - {type: boolean, enum: [true]}
          description: By name in camel case.
        unset: {type: array, items: {type: string, maxLength: 512}, maxItems: 256}
        files: {type: object, additionalProperties: {type: string}, description: "The files that flags name, in base64."}
      additionalProperties: false
    MachineFile:
      type: object
      properties:
        machines: {type: array, items: {type: object, additionalProperties: {}}}
        warnings: {type: array, items: {type: string}, description: What the admin should know.}
      required: [machines, warnings]
    ReadMachineFileRequest:
      type: object
      properties:
        fileName: {type: string, minLength: 1, maxLength: 256}
        content: {type: string}
        columns: {type: array, items: {type: string, minLength: 1, maxLength: 256}, maxItems: 64, description: Each as `--column` takes it.}
        labelColumns: {type: array, items: {type: string, minLength: 1, maxLength: 256}, maxItems: 64}
        group: {type: string, minLength: 1, maxLength: 256}
      required: [fileName, content]
      additionalProperties: false
    JoinList:
      type: object
      properties:
        items: {type: array, items: {$ref: "#/components/schemas/Join"}}
        next: {type: string, description: "Present while there may be more, even after a short page."}
        total: {type: integer, description: "With `order`: how many joins match, on all pages."}
      required: [items]
    Join:
      type: object
      properties:
        id: {type: string}
        createdAt: {type: string, format: date-time}
        trusted: {type: boolean, description: "The machine may hold a certificate, and keeps its name and place."}
        grant: {type: string}
        grantUid: {type: string}
        nodeName: {type: string}
        role: {type: string, enum: [control-plane], description: Set if the grant gives its machines the cluster's keys.}
        passId: {type: string}
        keyId: {type: string, description: The key that signed the pass.}
        source: {type: string, description: The address that the machine called from.}
        userData:
          type: object
          properties:
            url: {type: string, description: The service's address.}
            ca: {type: string, description: "The start of the SHA-256 fingerprint of the service's CA, or `public`."}
          description: The address and the CA in the machine's user-data. They are not verified.
        serial: {type: string, description: The serial number that the machine gave. It is not verified.}
        uuid: {type: string, description: The system UUID that the machine gave. It is not verified.}
        macs: {type: array, items: {type: string}, description: The MAC addresses that the machine gave. They are not verified.}
        tpmKey: {type: string, description: The hash of the endorsement key that the machine proved it holds.}
        identity: {type: string, description: Whom the platform vouched for.}
        replaces: {type: string, description: "The join whose name it asks for, saying that its certificate has expired."}
        state: {type: string, enum: [waiting, issued, approved, joined, failed, expired, revoked]}
        step: {type: string, description: What the machine last said it was doing.}
        failure: {type: string, description: "Why the join failed or is held up, with the last lines of output."}
        check: {type: string, enum: [pending, passed, failed, none], description: "The machine's own check of its Node: that the node software stays up, and that the Node is as the grant says. Absent or `none` if the machine makes no check."}
        warnings: {type: array, items: {type: string}, description: "What the machine found wrong, but could join with."}
        passRefused: {type: boolean, description: "The service made this record, for a machine whose pass it refused."}
        token:
          type: object
          properties:
            id: {type: string, description: The public part of the token.}
            distribution: {type: string, description: Decides where the token is stored.}
            controlPlane: {type: boolean, description: "It is for a control-plane join, and is stored with the keys."}
            expiresAt: {type: string, format: date-time}
            deletedAt: {type: string, format: date-time}
          required: [id, distribution, expiresAt]
        pinned: {type: boolean}
        code: {type: string, description: The short code that a machine prints while it waits for manual approval.}
        admitted:
          type: object
          properties:
            at: {type: string, format: date-time}
            by: {type: string}
            reason: {type: string}
          required: [at, by]
          description: The manual approval.
        secrets: {type: array, items: {type: string}, description: "The references, as SECRET/KEY, whose values the machine was given."}
        trustedAt: {type: string, format: date-time, description: "From this time the machine may hold a certificate, which renews itself."}
        csr: {type: string, description: The latest of `certificates` that is for the join's own name.}
        certificateSerial: {type: string}
        certificates:
          type: array
          items:
            type: object
            properties:
              csr: {type: string}
              key: {type: string, description: The SHA-256 of its public key. Empty if that is not known.}
              at: {type: string, format: date-time}
              tokenId: {type: string}
              serial: {type: string}
              sha256: {type: string, description: The SHA-256 of the whole certificate.}
              expiresAt: {type: string, format: date-time}
              nodeName: {type: string, description: Set if another approver gave it for another name than the join's.}
            required: [csr, key, at]
          description: Every certificate that the join has obtained.
        clash:
          type: object
          properties:
            at: {type: string, format: date-time}
            nodeUid: {type: string}
            detail: {type: string}
            doubtful: {type: boolean, description: "The Node may be the join's own, and is adopted if the machine calls."}
          required: [at, nodeUid, detail]
          description: The Node that has the join's name is another machine's.
        nodeUid: {type: string, description: Set once the Node has registered.}
        adopted:
          type: object
          properties:
            at: {type: string, format: date-time}
            by: {type: string}
            reason: {type: string}
            from: {type: string, description: "The grant that the node had before, if any."}
            deadNodes: {type: boolean, description: The admin has let the grant's deadNodes apply to it.}
            updated: {type: boolean, description: An update has since brought it into line with this grant.}
          required: [at, by]
          description: Set if an admin gave a joined node to this grant.
        revoked:
          type: object
          properties:
            at: {type: string, format: date-time}
            by: {type: string}
            reason: {type: string}
          required: [at, by]
        released:
          type: object
          properties:
            at: {type: string, format: date-time}
            by: {type: string}
            reason: {type: string}
          required: [at, by]
          description: When a trusted machine gave up its name and place.
        timeline:
          type: array
          items:
            type: object
            properties:
              at: {type: string, format: date-time}
              event: {type: string}
            required: [at, event]
        node:
          type: object
          properties:
            state: {type: string, enum: [ready, not-ready, silent, gone], description: "`silent`: its kubelet has stopped reporting. `gone`: it was deleted, or another Node has the name."}
            cause: {type: string, description: Why it is not ready.}
          required: [state]
          description: "Only when one join is read: how its Node is doing now."
      required: [id, createdAt, trusted, grant, grantUid, nodeName, passId, keyId, state, timeline]
    JoinCounts:
      type: object
      properties:
        periods:
          type: array
          items:
            type: object
            properties:
              from: {type: string, format: date-time}
              joined: {type: integer}
              failed: {type: integer}
            required: [from, joined, failed]
          description: 24 equal periods, oldest first. The last holds the present.
      required: [periods]
    ApproveJoinRequest:
      type: object
      properties:
        reason: {type: string, maxLength: 512, description: Kept on the object and in the audit log.}
        code: {type: string, maxLength: 16, description: Approve only the machine that prints this code. A control-plane machine needs it.}
      additionalProperties: false
    DenyJoinRequest:
      type: object
      properties:
        reason: {type: string, maxLength: 512, description: Kept on the object and in the audit log.}
        code: {type: string, maxLength: 16, description: Deny only the machine with this code.}
      additionalProperties: false
    ClassicToken:
      type: object
      properties:
        id: {type: string}
        distribution: {type: string}
        endpoint: {type: string, description: "`https://host:port`, as nodes reach the cluster."}
        token: {type: string, description: In the form that the node software takes.}
        expiresAt: {type: string, format: date-time}
        caCertificate: {type: string, description: "The cluster's CA bundle, in PEM."}
        caCertHashes: {type: array, items: {type: string}, description: "The SHA-256 of each CA certificate's public key, as kubeadm takes it."}
        kubernetesVersion: {type: string}
        command: {type: string, description: A line to paste on a machine.}
        warnings: {type: array, items: {type: string}, description: What the admin should know.}
      required: [id, distribution, endpoint, token, expiresAt, caCertificate, caCertHashes, kubernetesVersion, command, warnings]
    CreateTokenRequest:
      type: object
      properties:
        ttl: {type: string, pattern: "^(\\d{1,6}[smhd]){1,4}$|^0$", description: The default is `15m`.}
        description: {type: string, maxLength: 256}
        format: {type: string, enum: [command, lima], description: "With lima, `command` starts a worker from Lima's own k8s or k3s template."}
      additionalProperties: false
    TokenList:
      type: object
      properties:
        items: {type: array, items: {$ref: "#/components/schemas/Token"}}
        next: {type: string, description: "Present while there may be more, even after a short page."}
        complete: {type: boolean, description: False if the cluster may have more. `warnings` then says why.}
        warnings: {type: array, items: {type: string}}
      required: [items]
    Token:
      type: object
      properties:
        id: {type: string}
        kind: {type: string, enum: [classic, join, foreign, unrecorded], description: "With `all`, also another tool's (`foreign`), and kubejoin's own whose record is lost (`unrecorded`)."}
        state: {type: string, enum: [live, expired, revoked]}
        expiresAt: {type: string, format: date-time, description: Always there for a `classic` or `join` token.}
        neverExpires: {type: boolean, description: Absent if the caller may not read the token.}
        createdBy: {type: string}
        description: {type: string}
        grant: {type: string}
        nodeName: {type: string}
        warning: {type: string, description: Why the cluster needs this token.}
      required: [id, kind, state]
    TokenRevocation:
      type: object
      properties:
        dryRun: {type: boolean, description: Nothing was changed. The other fields say what the call would do.}
        complete: {type: boolean, description: False if any token may be left. Repeat the call until it is true.}
        deleted: {type: array, items: {type: string}, description: The ids of the tokens that this call deleted.}
        failed: {type: array, items: {$ref: "#/components/schemas/RevocationFault"}, description: What could not be done.}
        remaining: {type: integer, description: "How many tokens were left for the next call, to keep this one short."}
        tokensValidUntil: {type: string, format: date-time, description: The last time at which one of the tokens may still authenticate.}
        stillTrusted: {type: array, items: {$ref: "#/components/schemas/TrustedMachine"}, description: Machines that may hold a certificate. Revoking does not touch them; evicting does.}
        clashes: {type: array, items: {$ref: "#/components/schemas/NameClash"}, description: "Certificates that count as another machine's Node, or are for another name than their join's."}
        unpinned: {type: integer, description: "How many of the tokens could take a certificate under any name, unseen."}
        remains: {type: string, description: What else those tokens may have led to.}
        warning: {type: string, description: What the cluster needed the token for.}
      required: [complete, deleted, failed, remaining, tokensValidUntil, stillTrusted, unpinned]
    NodeList:
      type: object
      properties:
        items: {type: array, items: {$ref: "#/components/schemas/Node"}}
        next: {type: string, description: "Present while there may be more, even after a short page."}
      required: [items]
    Node:
      type: object
      properties:
        name: {type: string}
        uid: {type: string}
        createdAt: {type: string, format: date-time}
        ready: {type: boolean}
        cordoned: {type: boolean}
        standing: {type: string, enum: [joined, grant-revoked, grant-deleted, returned, evicted, unmanaged], description: "`returned`: its join gave up the name, and a Node has it again. `evicted`: the name is barred, but the Node is still there. `unmanaged`: it joined by other means."}
        roles: {type: array, items: {type: string}, description: From its `node-role.kubernetes.io` labels.}
        labels: {type: object, additionalProperties: {type: string}}
        address: {type: string, description: "The kubelet's own word, as are `ready` and `version`."}
        version: {type: string}
        grant: {type: string, description: "Absent, like `join`, for a Node that joined by other means."}
        join: {type: string}
        drift: {type: array, items: {type: string}, description: "What is behind its grant: fields, `secret/NAME`, `version`, or `unknown`. Empty if it is up to date, and absent if no grant can update it."}
      required: [name, uid, createdAt, ready, cordoned, standing, roles]
    NodeOutcome:
      type: object
      properties:
        dryRun: {type: boolean, description: True if nothing was changed.}
        complete: {type: boolean, description: False if any node failed or remains. Repeat the call until it is true.}
        nodes:
          type: array
          items:
            type: object
            properties:
              name: {type: string}
              uid: {type: string, description: The Node's uid. Absent if no Node had the name.}
              ready: {type: boolean}
              joins:
                type: array
                items:
                  type: object
                  properties:
                    id: {type: string}
                    grant: {type: string}
                    source: {type: string}
                  required: [id, grant]
                description: The joins that end, giving up the name and their places.
            required: [name, ready, joins]
          description: The nodes that were dealt with, or in a dry run would be.
        failed:
          type: array
          items:
            type: object
            properties:
              name: {type: string}
              detail: {type: string}
            required: [name, detail]
        skipped:
          type: array
          items:
            type: object
            properties:
              name: {type: string}
              detail: {type: string}
            required: [name, detail]
          description: Machines that match but are left alone, and why.
        remaining: {type: integer, description: "How many nodes were left for the next call, to keep this one short."}
        notes: {type: array, items: {type: string}, description: "What becomes of the pods, and what the old certificates can still do."}
        warnings: {type: array, items: {type: string}}
      required: [dryRun, complete, nodes, failed, skipped, remaining, notes, warnings]
    EvictNodeRequest:
      type: object
      properties:
        reason: {type: string, maxLength: 512, description: Kept on the object and in the audit log.}
        dryRun: {type: boolean, description: Only say what would be done.}
        uid: {type: string, maxLength: 64, description: "The Node's uid, so that a repeat cannot hit its replacement."}
      additionalProperties: false
    ReadmitNodeRequest:
      type: object
      properties:
        reason: {type: string, maxLength: 512, description: Kept on the object and in the audit log.}
        dryRun: {type: boolean, description: Only say what would be done.}
      additionalProperties: false
    ReplaceNodeRequest:
      type: object
      properties:
        reason: {type: string, maxLength: 512, description: Kept on the object and in the audit log.}
        dryRun: {type: boolean, description: Only say what would be done.}
        uid: {type: string, maxLength: 64, description: "The Node's uid, so that a repeat cannot hit its replacement."}
        machineIsOff: {type: boolean, description: "The machine is switched off, so its StatefulSets' pods have stopped."}
      additionalProperties: false
    RemoveNodeRequest:
      type: object
      properties:
        reason: {type: string, maxLength: 512, description: Kept on the object and in the audit log.}
        dryRun: {type: boolean, description: Only say what would be done.}
        uid: {type: string, maxLength: 64, description: "The Node's uid, so that a repeat cannot hit its replacement."}
        machineIsOff: {type: boolean, description: "The machine is switched off, so its StatefulSets' pods have stopped."}
      additionalProperties: false
    Adoption:
      type: object
      properties:
        dryRun: {type: boolean, description: True if nothing was changed.}
        name: {type: string}
        uid: {type: string, description: The Node's uid.}
        grant: {type: string}
        from: {type: string, description: The grant that the node had before. It may be the same one.}
        addresses: {type: array, items: {type: string}, description: The addresses that its serving certificates may have.}
        deadNodes: {type: boolean, description: Whether the grant's deadNodes applies to it.}
        freePlaces: {type: integer, description: "How many places the grant had free before, if it has maxNodes."}
      required: [dryRun, name, uid, grant, addresses, deadNodes]
    AdoptNodeRequest:
      type: object
      properties:
        reason: {type: string, maxLength: 512, description: Kept on the object and in the audit log.}
        dryRun: {type: boolean, description: Only say what would be done.}
        grant: {type: string, maxLength: 63, pattern: "^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$"}
        uid: {type: string, maxLength: 64, description: "The Node's uid, so that a repeat cannot hit its replacement."}
        deadNodes: {type: boolean, description: Let the grant's deadNodes apply to it. By default it does not.}
      required: [grant]
      additionalProperties: false
    EvictGrantNodesRequest:
      type: object
      properties:
        reason: {type: string, maxLength: 512, description: Kept on the object and in the audit log.}
        dryRun: {type: boolean, description: Only say what would be done.}
        since:
          anyOf:
          - {type: string, format: date-time}
          - {type: string, pattern: "^(\\d{1,6}[smhd]){1,4}$|^0$"}
          description: A time or a duration. Only joins active since then, or in an eviction, made since then.
        pass: {type: string, pattern: "^[0-9a-f]{16}$", description: A pass's id.}
        source: {type: string, maxLength: 64, description: An address or a CIDR range.}
        includeReleased: {type: boolean, description: Also machines whose Nodes were deleted earlier.}
      additionalProperties: false
    Containment:
      type: object
      properties:
        complete: {type: boolean, description: Whether both parts are. Repeat the call until it is true.}
        revocation: {$ref: "#/components/schemas/Revocation"}
        eviction: {$ref: "#/components/schemas/NodeOutcome"}
      required: [complete, revocation, eviction]
    RevokeAndEvictRequest:
      type: object
      properties:
        reason: {type: string, maxLength: 512, description: Kept on the object and in the audit log.}
        dryRun: {type: boolean, description: Only say what would be done.}
        since:
          anyOf:
          - {type: string, format: date-time}
          - {type: string, pattern: "^(\\d{1,6}[smhd]){1,4}$|^0$"}
          description: A time or a duration. Only joins active since then, or in an eviction, made since then.
        pass: {type: string, pattern: "^[0-9a-f]{16}$", description: A pass's id.}
        source: {type: string, maxLength: 64, description: An address or a CIDR range.}
        includeReleased: {type: boolean, description: Also machines whose Nodes were deleted earlier.}
      additionalProperties: false
    EvictedNameList:
      type: object
      properties:
        items: {type: array, items: {$ref: "#/components/schemas/EvictedName"}}
        next: {type: string, description: "Present while there may be more, even after a short page."}
      required: [items]
    EvictedName:
      type: object
      properties:
        name: {type: string}
        evicted:
          type: object
          properties:
            at: {type: string, format: date-time}
            by: {type: string}
            reason: {type: string}
          required: [at, by]
      required: [name]
    ClusterNameList:
      type: object
      properties:
        items: {type: array, items: {$ref: "#/components/schemas/ClusterName"}}
        next: {type: string, description: "Present while there may be more, even after a short page."}
      required: [items]
    ClusterName:
      type: object
      properties: {name: {type: string}}
      required: [name]
    Cluster:
      type: object
      properties:
        name: {type: string}
        kubernetesVersion: {type: string}
        url: {type: string, description: Where machines reach the service.}
        frozen:
          type: object
          properties:
            at: {type: string, format: date-time}
            by: {type: string}
            reason: {type: string}
          required: [at, by]
      required: [name, kubernetesVersion]
    Caller:
      type: object
      properties:
        username: {type: string}
        groups: {type: array, items: {type: string}}
        operations: {type: array, items: {type: string}, description: The ids of the admin operations that it may call on any name.}
        grants:
          type: array
          items:
            type: object
            properties:
              name: {type: string}
              operations: {type: array, items: {type: string}}
            required: [name, operations]
          description: The further operations that its RoleBindings allow on single grants, and on their joins and nodes. A listing among them shows only those grants'.
      required: [username, groups, operations, grants]
    RevocationPlan:
      type: object
      properties:
        tokens:
          type: array
          items:
            type: object
            properties:
              id: {type: string}
              nodeName: {type: string}
            required: [id]
          description: The tokens that would be deleted, each with the name that its join has.
        stillTrusted: {type: array, items: {type: string}, description: The names of machines that would keep their certificates.}
        clashes: {type: array, items: {$ref: "#/components/schemas/NameClash"}, description: "Certificates that count as another machine's Node, or are for another name than their join's."}
        unpinned: {type: integer, description: "How many of the tokens could take a certificate under any name, unseen."}
        notStopped:
          type: object
          properties:
            items: {type: array, items: {$ref: "#/components/schemas/Token"}}
            complete: {type: boolean, description: False if the cluster may have more. `warnings` then says why.}
            warnings: {type: array, items: {type: string}}
          required: [items, complete, warnings]
          description: "For a freeze: other tools' tokens, which would still work."
      required: [tokens, stillTrusted, unpinned]
    Inspection:
      type: object
      properties:
        passes:
          type: array
          items:
            type: object
            properties:
              passId: {type: string}
              grant: {type: string}
              standing: {type: string, enum: [works, stranded, frozen, paused, spent, expired, invalid, copied, revoked, rotated, retired, damaged, foreign]}
              detail: {type: string}
              dangerous: {type: boolean, description: "It works, or may work, until the grant is revoked or rotated."}
              worksUntil:
                anyOf:
                - {type: string, format: date-time}
                - {type: string, enum: [never]}
              destinations:
                type: array
                items:
                  type: object
                  properties:
                    url: {type: string}
                    ca: {type: string, description: As in a join's `userData`. Absent where the image's own CAs decide.}
                    standing: {type: string, enum: [current, earlier, unknown-address, untrusted, no-answer, unchecked], description: The service has just answered user-data that is `current` or `earlier`.}
                    detail: {type: string}
                  required: [url, standing, detail]
                description: The addresses and CAs that were beside it.
              limits: {type: array, items: {type: string}, description: What else a machine needs in order to join with it.}
              exposed: {type: array, items: {type: string}, description: "What its holder could read, going by the grant as it is now."}
              joins:
                type: array
                items:
                  type: object
                  properties:
                    id: {type: string}
                    grant: {type: string}
                    nodeName: {type: string}
                    state: {type: string, enum: [waiting, issued, approved, joined, failed, expired, revoked]}
                    trusted: {type: boolean}
                    source: {type: string}
                    secrets: {type: array, items: {type: string}, description: "The Secret values that it was given, as SECRET/KEY."}
                    createdAt: {type: string, format: date-time}
                  required: [id, grant, nodeName, state, trusted, createdAt]
                description: The joins made with it that are still on record.
            required: [passId, grant, standing, detail, dangerous, destinations, limits, exposed, joins]
        unreadable: {type: integer, description: "How many texts start like a pass, but are too damaged to name their grant."}
        tokens:
          type: array
          items:
            type: object
            properties:
              id: {type: string}
              standing: {type: string, enum: [live, ended, unknown], description: "kubejoin has no record of an `unknown` one, and the cluster does not accept it."}
              foreign: {type: boolean, description: The cluster has a token with this id that kubejoin did not make.}
            required: [id, standing]
          description: What looks like a bootstrap token.
      required: [passes, unreadable, tokens]
    InspectRequest:
      type: object
      properties:
        content: {type: string, description: "The leaked text, in any wrapping of base64 and gzip. Send binary as base64."}
        destinations:
          type: array
          items:
            type: object
            properties:
              pass: {type: string}
              url: {type: string, maxLength: 512}
              ca: {type: string}
            required: [pass, url]
            additionalProperties: false
          maxItems: 50
          description: "For a client that sends only the passes: the address and the CA, in PEM, that were beside each."
      required: [content]
      additionalProperties: false
    Freeze:
      type: object
      properties:
        dryRun: {type: boolean, description: Nothing was changed. The other fields say what the call would do.}
        complete: {type: boolean, description: False if any token may be left. Repeat the call until it is true.}
        deleted: {type: array, items: {type: string}, description: The ids of the tokens that this call deleted.}
        failed: {type: array, items: {$ref: "#/components/schemas/RevocationFault"}, description: What could not be done.}
        remaining: {type: integer, description: "How many tokens were left for the next call, to keep this one short."}
        tokensValidUntil: {type: string, format: date-time, description: The last time at which one of the tokens may still authenticate.}
        stillTrusted: {type: array, items: {$ref: "#/components/schemas/TrustedMachine"}, description: Machines that may hold a certificate. Revoking does not touch them; evicting does.}
        clashes: {type: array, items: {$ref: "#/components/schemas/NameClash"}, description: "Certificates that count as another machine's Node, or are for another name than their join's."}
        unpinned: {type: integer, description: "How many of the tokens could take a certificate under any name, unseen."}
        remains: {type: string, description: What else those tokens may have led to.}
        frozen:
          type: object
          properties:
            at: {type: string, format: date-time}
            by: {type: string}
            reason: {type: string}
          required: [at, by]
          description: Who froze joins first.
        notStopped:
          type: object
          properties:
            items: {type: array, items: {$ref: "#/components/schemas/Token"}}
            complete: {type: boolean, description: False if the cluster may have more. `warnings` then says why.}
            warnings: {type: array, items: {type: string}}
          required: [items, complete, warnings]
          description: Other tools' tokens, which still work.
      required: [complete, deleted, failed, remaining, tokensValidUntil, stillTrusted, unpinned, frozen, notStopped]
    FreezeRequest:
      type: object
      properties:
        reason: {type: string, maxLength: 512, description: Kept on the object and in the audit log.}
        dryRun: {type: boolean, description: Only say what would be done.}
      additionalProperties: false
    Thaw:
      type: object
      properties:
        wasFrozen:
          type: object
          properties:
            at: {type: string, format: date-time}
            by: {type: string}
            reason: {type: string}
          required: [at, by]
          description: The freeze that ended, if there was one.
    ThawRequest:
      type: object
      properties:
        reason: {type: string, maxLength: 512, description: Kept on the object and in the audit log.}
      additionalProperties: false
    KeyRotation:
      type: object
      properties:
        dryRun: {type: boolean}
        keyId: {type: string, description: The key that signs new passes.}
        kept: {type: array, items: {type: string}, description: Earlier keys whose passes still work.}
        retired: {type: array, items: {type: string}}
        onOldKeys: {type: array, items: {type: string}, description: Grants whose user-data goes on working under a kept key.}
        renderAgain: {type: array, items: {type: string}, description: Grants whose user-data has stopped working.}
        revocation: {$ref: "#/components/schemas/Revocation"}
      required: [keyId, kept, retired, onOldKeys, renderAgain]
      description: It has a `revocation` only with `retireNow`.
    RotateKeysRequest:
      type: object
      properties:
        reason: {type: string, maxLength: 512, description: Kept on the object and in the audit log.}
        dryRun: {type: boolean, description: Only say what would be done.}
        retireNow: {type: boolean, description: "End every earlier key, with its passes and their tokens. The default is `false`."}
      additionalProperties: false
    Diagnosis:
      type: object
      properties:
        healthy: {type: boolean, description: False if any finding is `failed` or `unfinished`.}
        findings:
          type: array
          items:
            type: object
            properties:
              check: {type: string}
              status: {type: string, enum: [ok, warning, failed, unchecked]}
              detail: {type: string}
              fix: {type: string, description: "What to do. For an unchecked one, how to check it."}
              unfinished: {type: string, enum: [joining, access, surroundings, fleet], description: Set if the check was cut short. Ask again with this as `part`.}
            required: [check, status, detail]
          description: At least one for each check that applies to the cluster.
      required: [healthy, findings]
    SweepReport:
      type: object
      properties:
        complete: {type: boolean, description: False if work is left for the next sweep.}
        joinsSettled: {type: integer, description: "Joins that were finished, expired, revoked or released."}
        tokensDeleted: {type: integer, description: Classic tokens that had expired or were revoked.}
        claimsFreed: {type: integer, description: Names and places that their joins had left.}
        nodesRemoved: {type: integer, description: "Dead Nodes and vanished machines, of grants that ask for it."}
        nodesHeld: {type: integer, description: "Dead Nodes that were kept, because many stopped reporting together."}
        csrsDenied: {type: integer, description: "Requests that ended tokens had left, which were denied or deleted."}
        servingCsrsDecided: {type: integer, description: Kubelets' requests for serving certificates that were approved or denied.}
        recordsDropped: {type: integer}
        errors: {type: array, items: {type: string}}
      required: [complete, joinsSettled, tokensDeleted, claimsFreed, nodesRemoved, nodesHeld, csrsDenied, servingCsrsDecided, recordsDropped, errors]
    WebhookTest:
      type: object
      properties:
        delivered: {type: boolean}
        detail: {type: string}
      required: [delivered, detail]
    SignIn:
      type: object
      properties:
        issuer: {type: string, description: Absent unless single sign-on is set up.}
        authorizationUrl: {type: string, description: "Add `redirect_uri`, `state`, `nonce` and a PKCE challenge, and send the browser there."}
        fallbackScope: {type: string, description: "The `scope` to try next, if the issuer answers `invalid_scope`."}
        promptAfterSignOut: {type: string, description: The `prompt` that makes the issuer ask who is signing in.}
    FinishSignInAnswer:
      type: object
      properties:
        idToken: {type: string}
        bearer: {type: string, description: "For the admin routes: the ID token, and an access token if claims are read with one."}
      required: [idToken, bearer]
    FinishSignInRequest:
      type: object
      properties:
        cluster: {type: string, maxLength: 253, description: A context in the service's kubeconfig. The default is `default`., example: default}
        code: {type: string, minLength: 1, maxLength: 8192}
        codeVerifier: {type: string, pattern: "^[-\\w.~]{43,128}$"}
        redirectUri: {type: string, maxLength: 2048}
      required: [code, codeVerifier, redirectUri]
      additionalProperties: false
    Health:
      type: object
      properties:
        status: {type: string, enum: [ok]}
      required: [status]
paths:
  /v1/join:
    get:
      operationId: getScript
      tags: [Machines]
      summary: Get the join script
      description: It mints and spends nothing. Unless JSON is asked for, a refusal is a script that prints the reason and exits 1.
      security:
      - pass: []
      parameters:
      - schema: {type: string, enum: [pass, curl, sh, cloud-config, mime, include, maas, nocloud, ignition, lima, capi, hetzner-autoscaler, secret]}
        required: false
        description: A user-data format, in place of the script.
        name: format
        in: query
      - schema: {type: string, enum: [join, check]}
        required: false
        description: "`check` gives a script that changes nothing."
        name: action
        in: query
      responses:
        "200":
          description: The script, or the format asked for.
          content:
            text/x-shellscript: {schema: {type: string}}
            "*/*":
              schema: {}
        "400": {$ref: "#/components/responses/InvalidRequestScript"}
        "401": {$ref: "#/components/responses/InvalidPassScript"}
        "403": {$ref: "#/components/responses/GrantRevokedOrGrantExpiredOrSourceNotAllowedScript"}
        "409": {$ref: "#/components/responses/GrantInvalidOrUnsupportedClusterScript"}
        "413": {$ref: "#/components/responses/TooLargeScript"}
        "424": {$ref: "#/components/responses/ServiceMisconfiguredScript"}
        "429": {$ref: "#/components/responses/TooManyRequestsScript"}
        "431": {$ref: "#/components/responses/UrlTooLong"}
        "503": {$ref: "#/components/responses/ClusterUnavailableOrOverloadedScript"}
  /v1/join/{pass}:
    get:
      operationId: getScriptByPath
      tags: [Machines]
      summary: Get the join script, for a client that cannot send a header
      description: It mints and spends nothing. Unless JSON is asked for, a refusal is a script that prints the reason and exits 1.
      security: []
      parameters:
      - {$ref: "#/components/parameters/pass"}
      - schema: {type: string, enum: [pass, curl, sh, cloud-config, mime, include, maas, nocloud, ignition, lima, capi, hetzner-autoscaler, secret]}
        required: false
        description: A user-data format, in place of the script.
        name: format
        in: query
      - schema: {type: string, enum: [join, check]}
        required: false
        description: "`check` gives a script that changes nothing."
        name: action
        in: query
      responses:
        "200":
          description: The script, or the format asked for.
          content:
            text/x-shellscript: {schema: {type: string}}
            "*/*":
              schema: {}
        "400": {$ref: "#/components/responses/InvalidRequestScript"}
        "401": {$ref: "#/components/responses/InvalidPassScript"}
        "403": {$ref: "#/components/responses/GrantRevokedOrGrantExpiredOrSourceNotAllowedScript"}
        "409": {$ref: "#/components/responses/GrantInvalidOrUnsupportedClusterScript"}
        "413": {$ref: "#/components/responses/TooLargeScript"}
        "424": {$ref: "#/components/responses/ServiceMisconfiguredScript"}
        "429": {$ref: "#/components/responses/TooManyRequestsScript"}
        "431": {$ref: "#/components/responses/UrlTooLong"}
        "503": {$ref: "#/components/responses/ClusterUnavailableOrOverloadedScript"}
  /v1/challenges:
    post:
      operationId: createChallenge
      tags: [Machines]
      summary: Get the challenge that a TPM or Azure proof must answer
      description: "It stores nothing. The challenge holds for this machine key and five minutes. With `Accept: text/plain` the answer is `key=value` lines."
      security:
      - pass: []
      requestBody:
        required: true
        content:
          application/json:
            example: {machineKey: 0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef}
            schema: {$ref: "#/components/schemas/CreateChallengeRequest"}
      responses:
        "200":
          description: The proof must start with `time` and a dot.
          content:
            application/json:
              example: {state: challenged, time: "1893488400000", challenge: "4815162342"}
              schema: {$ref: "#/components/schemas/Challenge"}
            text/plain: {schema: {type: string}}
        "400": {$ref: "#/components/responses/InvalidRequest"}
        "401": {$ref: "#/components/responses/InvalidPassOrInvalidProof"}
        "403": {$ref: "#/components/responses/GrantRevokedOrGrantExpiredOrSourceNotAllowed"}
        "408": {$ref: "#/components/responses/RequestTimeout"}
        "409": {$ref: "#/components/responses/GrantInvalid"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "424": {$ref: "#/components/responses/ServiceMisconfigured"}
        "429": {$ref: "#/components/responses/TooManyRequests"}
        "503": {$ref: "#/components/responses/ClusterUnavailableOrOverloaded"}
  /v1/admissions:
    post:
      operationId: admitMachine
      tags: [Machines]
      summary: Pass a grant's checks ahead of the token, and get its secrets and the machine's entry
      description: "It makes every check that a token needs, and spends a proof or a single-use grant on this machine. A machine that is given a secret takes its place. It mints nothing, and can be repeated. With `Accept: text/plain` the answer is `key=value` lines, with each value as `secret.FIELD`."
      security:
      - pass: []
      requestBody:
        required: true
        content:
          application/json:
            example: {nodeName: w1, machineKey: 0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef}
            schema: {$ref: "#/components/schemas/CreateJoinRequest"}
      responses:
        "200":
          description: What the machine needs in order to prepare itself.
          content:
            application/json:
              example: {id: 5f0c1d7e9a3b48c2b6d4e8f0a1c3e5d7, state: admitted, nodeName: w1, kubeletLabels: [rack=7], taints: [], references: [registries.0.passwordFrom=registry/password], secrets: {registries.0.passwordFrom: ZXhhbXBsZQ==}}
              schema: {$ref: "#/components/schemas/Admission"}
            text/plain: {schema: {type: string}}
        "202":
          description: "Not yet: ask again."
          content:
            application/json:
              example: {id: 5f0c1d7e9a3b48c2b6d4e8f0a1c3e5d7, state: waiting, nodeName: w1, code: K7QD-2MXB, detail: "Waiting for an admin to run: kubejoin join approve w1 --code K7QD-2MXB"}
              schema: {$ref: "#/components/schemas/PendingJoin"}
            text/plain: {schema: {type: string}}
        "400": {$ref: "#/components/responses/InvalidRequest"}
        "401": {$ref: "#/components/responses/InvalidPassOrInvalidProof"}
        "403": {$ref: "#/components/responses/AdmitMachine403"}
        "408": {$ref: "#/components/responses/RequestTimeout"}
        "409": {$ref: "#/components/responses/AdmitMachine409"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "424": {$ref: "#/components/responses/ServiceMisconfigured"}
        "429": {$ref: "#/components/responses/TooManyRequests"}
        "503": {$ref: "#/components/responses/ClusterUnavailableOrIssuerUnavailableOrOverloaded"}
  /v1/joins:
    post:
      operationId: createJoin
      tags: [Machines]
      summary: Trade a pass for a token
      description: "Asking again gives the same token until it expires. With `Accept: text/plain` the answer is `key=value` lines, with the CA as `caCertificateBase64`."
      security:
      - pass: []
      requestBody:
        required: true
        content:
          application/json:
            example: {nodeName: w1, machineKey: 0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef}
            schema: {$ref: "#/components/schemas/CreateJoinRequest"}
      responses:
        "200":
          description: The credential; or only `id`, `state` and `nodeName` once the Node has registered.
          content:
            application/json:
              example:
                {
                  id: 5f0c1d7e9a3b48c2b6d4e8f0a1c3e5d7,
                  state: issued,
                  nodeName: w1,
                  distribution: kubeadm,
                  endpoint: https://192.0.2.10:6443,
                  token: abcdef.0123456789abcdef,
                  expiresAt: "2030-01-01T09:15:00Z",
                  caCertificate: "-----BEGIN CERTIFICATE-----

                    MIIB...

                    -----END CERTIFICATE-----\n",
                  caCertHashes: [sha256:28ceb63c55efa6e3f663705d7ba5e9fe5b8ae50d1c48cf8117133ed230844402],
                  kubernetesVersion: v1.34.3,
                  nodeSoftware: kubeadm,
                  expiresIn: 900,
                  pinned: true
                }
              schema: {$ref: "#/components/schemas/JoinCredential"}
            text/plain: {schema: {type: string}}
        "202":
          description: "Not yet: ask again."
          content:
            application/json:
              example: {id: 5f0c1d7e9a3b48c2b6d4e8f0a1c3e5d7, state: waiting, nodeName: w1, code: K7QD-2MXB, detail: "Waiting for an admin to run: kubejoin join approve w1 --code K7QD-2MXB"}
              schema: {$ref: "#/components/schemas/PendingJoin"}
            text/plain: {schema: {type: string}}
        "400": {$ref: "#/components/responses/InvalidRequest"}
        "401": {$ref: "#/components/responses/InvalidPassOrInvalidProof"}
        "403": {$ref: "#/components/responses/CreateJoin403"}
        "408": {$ref: "#/components/responses/RequestTimeout"}
        "409": {$ref: "#/components/responses/CreateJoin409"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "424": {$ref: "#/components/responses/ServiceMisconfigured"}
        "429": {$ref: "#/components/responses/TooManyRequests"}
        "503": {$ref: "#/components/responses/ClusterUnavailableOrIssuerUnavailableOrOverloaded"}
  /v1/joins/{nodeName}/progress:
    post:
      operationId: reportProgress
      tags: [Machines]
      summary: Report a step or a failure, and move the join on
      description: "Poll it while the node software joins: it approves the CSR, and answers `joined` once the Node has registered. After `expired`, ask for a token again. With `Accept: text/plain` the answer is `key=value` lines."
      security:
      - pass: []
      parameters:
      - schema:
          anyOf:
          - {type: string, enum: ["-"]}
          - {type: string, maxLength: 63, pattern: "^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$"}
        required: true
        description: "`-` before there is a name."
        name: nodeName
        in: path
      requestBody:
        required: true
        content:
          application/json:
            example: {machineKey: 0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef, step: join}
            schema: {$ref: "#/components/schemas/ReportProgressRequest"}
      responses:
        "200":
          description: The join's state.
          content:
            application/json:
              example: {state: approved}
              schema: {$ref: "#/components/schemas/JoinProgress"}
            text/plain: {schema: {type: string}}
        "400": {$ref: "#/components/responses/InvalidRequest"}
        "401": {$ref: "#/components/responses/InvalidPass"}
        "403": {$ref: "#/components/responses/ReportProgress403"}
        "408": {$ref: "#/components/responses/RequestTimeout"}
        "409": {$ref: "#/components/responses/GrantInvalidOrUnsupportedCluster"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "424": {$ref: "#/components/responses/ServiceMisconfigured"}
        "429": {$ref: "#/components/responses/TooManyRequests"}
        "503": {$ref: "#/components/responses/ClusterUnavailableOrOverloaded"}
  /v1/checks:
    post:
      operationId: checkMachine
      tags: [Machines]
      summary: Ask whether a machine would get a token
      description: "It records, mints and spends nothing, and gives no secret. With `Accept: text/plain` the answer is `key=value` lines, with `refusal.N` and `wait.N`."
      security:
      - pass: []
      requestBody:
        required: true
        content:
          application/json:
            example: {nodeName: w1, machineKey: 0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef}
            schema: {$ref: "#/components/schemas/CreateJoinRequest"}
      responses:
        "200":
          description: All that stands in its way now.
          content:
            application/json:
              example: {state: checked, nodeName: w1, refusals: [], waits: []}
              schema: {$ref: "#/components/schemas/JoinCheck"}
            text/plain: {schema: {type: string}}
        "400": {$ref: "#/components/responses/InvalidRequest"}
        "401": {$ref: "#/components/responses/InvalidPassOrInvalidProof"}
        "403": {$ref: "#/components/responses/CheckMachine403"}
        "408": {$ref: "#/components/responses/RequestTimeout"}
        "409": {$ref: "#/components/responses/CheckMachine409"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "424": {$ref: "#/components/responses/ServiceMisconfigured"}
        "429": {$ref: "#/components/responses/TooManyRequests"}
        "503": {$ref: "#/components/responses/ClusterUnavailableOrIssuerUnavailableOrOverloaded"}
  /v1/joins/{nodeName}/check:
    post:
      operationId: checkNode
      tags: [Machines]
      summary: Get a joined machine's own Node, and report warnings
      description: "With `Accept: text/plain` the answer is `key=value` lines, with commas in lists."
      security:
      - pass: []
      parameters:
      - schema: {type: string, maxLength: 63, pattern: "^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$"}
        required: true
        name: nodeName
        in: path
      requestBody:
        required: true
        content:
          application/json:
            example: {machineKey: 0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef}
            schema: {$ref: "#/components/schemas/CheckNodeRequest"}
      responses:
        "200":
          description: The Node as it is now.
          content:
            application/json:
              example: {state: joined, ready: true, labels: [pool=blue], taints: [], addresses: [192.0.2.21]}
              schema: {$ref: "#/components/schemas/OwnNode"}
            text/plain: {schema: {type: string}}
        "400": {$ref: "#/components/responses/InvalidRequest"}
        "401": {$ref: "#/components/responses/InvalidPass"}
        "403": {$ref: "#/components/responses/GrantRevokedOrGrantExpiredOrSourceNotAllowed"}
        "404": {$ref: "#/components/responses/NotFound"}
        "408": {$ref: "#/components/responses/RequestTimeout"}
        "409": {$ref: "#/components/responses/GrantInvalid"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "424": {$ref: "#/components/responses/ServiceMisconfigured"}
        "429": {$ref: "#/components/responses/TooManyRequests"}
        "503": {$ref: "#/components/responses/ClusterUnavailableOrOverloaded"}
  /v1/updates:
    post:
      operationId: beginUpdate
      tags: [Machines]
      summary: Ask what a joined node must change
      description: For the script. The node first files CSR `kubejoin-update-HASH` for the signer `kubejoin.internal/update` with its own certificate. HASH is the first 32 hex digits of the SHA-256 of `machineKey`.
      security:
      - pass: []
      requestBody:
        required: true
        content:
          application/json:
            example: {machineKey: 0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef, updateKey: 0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef, fields: {}}
            schema: {$ref: "#/components/schemas/BeginUpdateRequest"}
      responses:
        "200":
          description: The plan.
          content:
            application/json:
              example: {state: current, nodeName: w1, changes: [], fields: [], rejoin: []}
              schema: {$ref: "#/components/schemas/Update"}
            text/plain: {schema: {type: string}}
        "400": {$ref: "#/components/responses/InvalidRequest"}
        "401": {$ref: "#/components/responses/InvalidPassOrInvalidProof"}
        "403": {$ref: "#/components/responses/BeginUpdate403"}
        "408": {$ref: "#/components/responses/RequestTimeout"}
        "409": {$ref: "#/components/responses/ConflictOrGrantInvalidOrUnsupportedCluster"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "424": {$ref: "#/components/responses/ServiceMisconfigured"}
        "429": {$ref: "#/components/responses/TooManyRequests"}
        "503": {$ref: "#/components/responses/ClusterUnavailableOrOverloaded"}
  /v1/updates/progress:
    post:
      operationId: reportUpdate
      tags: [Machines]
      summary: Get an update's settings or serving certificate, or report its end
      security:
      - pass: []
      requestBody:
        required: true
        content:
          application/json:
            example: {machineKey: 0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef, updateKey: 0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef, step: done}
            schema: {$ref: "#/components/schemas/ReportUpdateRequest"}
      responses:
        "200":
          description: It is recorded.
          content:
            application/json:
              example: {state: joined}
              schema: {$ref: "#/components/schemas/UpdateProgress"}
            text/plain: {schema: {type: string}}
        "400": {$ref: "#/components/responses/InvalidRequest"}
        "401": {$ref: "#/components/responses/InvalidPassOrInvalidProof"}
        "403": {$ref: "#/components/responses/ReportUpdate403"}
        "408": {$ref: "#/components/responses/RequestTimeout"}
        "409": {$ref: "#/components/responses/ConflictOrGrantInvalidOrUnsupportedCluster"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "424": {$ref: "#/components/responses/ServiceMisconfigured"}
        "429": {$ref: "#/components/responses/TooManyRequests"}
        "503": {$ref: "#/components/responses/ClusterUnavailableOrOverloaded"}
  /v1/join/{pass}/include:
    get:
      operationId: getInclude
      tags: [Machines]
      summary: "Get the stub, for cloud-init's #include-once"
      description: It mints and spends nothing, and answers any correctly signed pass, even a revoked one. The grant is checked when the stub runs. While the cluster cannot be read, so is the signature.
      security: []
      parameters: [{$ref: "#/components/parameters/pass"}]
      responses:
        "200":
          description: The stub.
          content: {text/x-shellscript: {schema: {type: string}}}
        "401": {$ref: "#/components/responses/InvalidPassScript"}
        "413": {$ref: "#/components/responses/TooLargeScript"}
        "424": {$ref: "#/components/responses/ServiceMisconfiguredScript"}
        "429": {$ref: "#/components/responses/TooManyRequestsScript"}
        "503": {$ref: "#/components/responses/ClusterUnavailableOrOverloadedScript"}
  /v1/nocloud/{pass}/{machine}/{file}:
    get:
      operationId: getNoCloudFile
      tags: [Machines]
      summary: Get a file of a seed for cloud-init's NoCloud source
      description: Nodes fetch all four at every boot. It mints and spends nothing, and answers any correctly signed pass, even a revoked one. The grant is checked when the stub runs. While the cluster cannot be read, so is the signature.
      security: []
      parameters:
      - {$ref: "#/components/parameters/pass"}
      - schema: {type: string, pattern: "^[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}$"}
        required: true
        description: The machine's DMI system UUID, which alone decides its instance id.
        name: machine
        in: path
      - schema: {type: string, enum: [meta-data, user-data, vendor-data, network-config]}
        required: true
        name: file
        in: path
      responses:
        "200":
          description: The file. `vendor-data` and `network-config` are empty, as a 404 would be retried.
          content:
            text/plain: {schema: {type: string}}
            text/x-shellscript: {schema: {type: string}}
        "400": {$ref: "#/components/responses/InvalidRequest"}
        "401": {$ref: "#/components/responses/InvalidPass"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "424": {$ref: "#/components/responses/ServiceMisconfigured"}
        "429": {$ref: "#/components/responses/TooManyRequests"}
        "503": {$ref: "#/components/responses/ClusterUnavailableOrOverloaded"}
  /v1/clusters/{cluster}/grants/{name}/vendordata:
    post:
      operationId: getVendordata
      tags: [Machines]
      summary: Get one OpenStack instance's stub, as Nova's dynamic vendordata
      description: The target must be named `cloud-init`. It mints nothing, and gives the same answer each time, with a pass that joins one machine.
      security:
      - platform: []
      parameters: [{$ref: "#/components/parameters/cluster"}, {$ref: "#/components/parameters/name"}]
      requestBody:
        required: true
        content:
          application/json:
            example: {project-id: 6f70656e737461636b20342065766572, instance-id: 0f8fad5b-d9cb-469f-a165-70867728950e}
            schema: {$ref: "#/components/schemas/GetVendordataRequest"}
      responses:
        "200":
          description: "A JSON string: a MIME message with the stub as a script. It is empty for an instance that lacks the grant's metadata."
          content:
            application/json:
              example: "Content-Type: multipart/mixed; ..."
              schema: {$ref: "#/components/schemas/GetVendordataAnswer"}
        "400": {$ref: "#/components/responses/InvalidRequest"}
        "401": {$ref: "#/components/responses/InvalidProof"}
        "403": {$ref: "#/components/responses/ForbiddenOrGrantRevokedOrGrantExpired"}
        "404": {$ref: "#/components/responses/NotFound"}
        "408": {$ref: "#/components/responses/RequestTimeout"}
        "409": {$ref: "#/components/responses/GrantInvalid"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "424": {$ref: "#/components/responses/ServiceMisconfigured"}
        "429": {$ref: "#/components/responses/TooManyRequests"}
        "503": {$ref: "#/components/responses/ClusterUnavailableOrIssuerUnavailableOrOverloaded"}
  /v1/clusters/{cluster}/grants:
    post:
      operationId: createGrant
      tags: [Grants]
      summary: Create a grant
      description: Needs `create` on `joingrants`.
      security:
      - admin: []
      x-kubernetes-access: {group: kubejoin.internal, verb: create, resource: joingrants}
      parameters: [{$ref: "#/components/parameters/cluster"}]
      requestBody:
        required: true
        content:
          application/json:
            example: {name: workers, spec: {expiresAt: "2030-01-31T00:00:00Z", maxNodes: 10, labels: {example.com/pool: batch}}}
            schema: {$ref: "#/components/schemas/CreateGrantRequest"}
      responses:
        "201":
          description: The grant. It never holds a pass.
          content:
            application/json:
              example: {name: workers, uid: 0b1e7c52-6f0d-4c55-9d0a-3f6b1f1d8a10, resourceVersion: "4711", createdAt: "2030-01-01T08:00:00Z", state: active, spec: {expiresAt: "2030-01-31T00:00:00Z", maxNodes: 10, labels: {example.com/pool: batch}}, status: {passes: [{id: 9c41f2a07be3d865, kid: 27d0b6e1f49a53c8}]}}
              schema: {$ref: "#/components/schemas/Grant"}
        "400": {$ref: "#/components/responses/InvalidRequest"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "408": {$ref: "#/components/responses/RequestTimeout"}
        "409": {$ref: "#/components/responses/AlreadyExistsOrUnsupportedCluster"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "424": {$ref: "#/components/responses/ServiceMisconfigured"}
        "429": {$ref: "#/components/responses/TooManyRequests"}
        "503": {$ref: "#/components/responses/ClusterUnavailableOrOverloaded"}
    get:
      operationId: listGrants
      tags: [Grants]
      summary: List grants
      description: Needs `list` on `joingrants`, or `get` on `joingrants` for the grant.
      security:
      - admin: []
      x-kubernetes-access: {group: kubejoin.internal, verb: list, resource: joingrants}
      parameters:
      - {$ref: "#/components/parameters/cluster"}
      - schema: {type: integer, minimum: 1, maximum: 500}
        required: false
        name: limit
        in: query
      - schema: {type: string, maxLength: 2048}
        required: false
        description: The `next` of the page before.
        name: after
        in: query
      - schema: {type: string, enum: ["true", "false"]}
        required: false
        description: Also check whether a machine could join now.
        name: readiness
        in: query
      responses:
        "200":
          description: A page of grants.
          content:
            application/json:
              example: {items: [{name: workers, uid: 0b1e7c52-6f0d-4c55-9d0a-3f6b1f1d8a10, resourceVersion: "4711", createdAt: "2030-01-01T08:00:00Z", state: active, spec: {expiresAt: "2030-01-31T00:00:00Z", maxNodes: 10, labels: {example.com/pool: batch}}, status: {passes: [{id: 9c41f2a07be3d865, kid: 27d0b6e1f49a53c8}]}}]}
              schema: {$ref: "#/components/schemas/GrantList"}
        "400": {$ref: "#/components/responses/InvalidRequest"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/UnsupportedCluster"}
        "424": {$ref: "#/components/responses/ServiceMisconfigured"}
        "429": {$ref: "#/components/responses/TooManyRequests"}
        "431": {$ref: "#/components/responses/UrlTooLong"}
        "503": {$ref: "#/components/responses/ClusterUnavailableOrOverloaded"}
  /v1/clusters/{cluster}/grants/{name}:
    get:
      operationId: getGrant
      tags: [Grants]
      summary: Read a grant
      description: Needs `get` on `joingrants`.
      security:
      - admin: []
      x-kubernetes-access: {group: kubejoin.internal, verb: get, resource: joingrants}
      parameters:
      - {$ref: "#/components/parameters/cluster"}
      - {$ref: "#/components/parameters/name"}
      - schema: {type: string, enum: ["true", "false"]}
        required: false
        description: Also check whether a machine could join now.
        name: readiness
        in: query
      responses:
        "200":
          description: The grant. It never holds a pass.
          content:
            application/json:
              example: {name: workers, uid: 0b1e7c52-6f0d-4c55-9d0a-3f6b1f1d8a10, resourceVersion: "4711", createdAt: "2030-01-01T08:00:00Z", state: active, spec: {expiresAt: "2030-01-31T00:00:00Z", maxNodes: 10, labels: {example.com/pool: batch}}, status: {passes: [{id: 9c41f2a07be3d865, kid: 27d0b6e1f49a53c8}]}}
              schema: {$ref: "#/components/schemas/Grant"}
        "400": {$ref: "#/components/responses/InvalidRequest"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/UnsupportedCluster"}
        "424": {$ref: "#/components/responses/ServiceMisconfigured"}
        "429": {$ref: "#/components/responses/TooManyRequests"}
        "431": {$ref: "#/components/responses/UrlTooLong"}
        "503": {$ref: "#/components/responses/ClusterUnavailableOrOverloaded"}
    put:
      operationId: replaceGrant
      tags: [Grants]
      summary: Replace a grant's spec
      description: |-
        Its passes stay as they are, and a revoked grant stays revoked. It is refused if it would remove or loosen a check that someone else added.

        Needs `update` on `joingrants`.
      security:
      - admin: []
      x-kubernetes-access: {group: kubejoin.internal, verb: update, resource: joingrants}
      parameters: [{$ref: "#/components/parameters/cluster"}, {$ref: "#/components/parameters/name"}]
      requestBody:
        required: true
        content:
          application/json:
            example: {spec: {expiresAt: "2030-01-31T00:00:00Z", maxNodes: 10, labels: {example.com/pool: batch}}}
            schema: {$ref: "#/components/schemas/ReplaceGrantRequest"}
      responses:
        "200":
          description: The grant. It never holds a pass.
          content:
            application/json:
              example: {name: workers, uid: 0b1e7c52-6f0d-4c55-9d0a-3f6b1f1d8a10, resourceVersion: "4711", createdAt: "2030-01-01T08:00:00Z", state: active, spec: {expiresAt: "2030-01-31T00:00:00Z", maxNodes: 10, labels: {example.com/pool: batch}}, status: {passes: [{id: 9c41f2a07be3d865, kid: 27d0b6e1f49a53c8}]}}
              schema: {$ref: "#/components/schemas/Grant"}
        "400": {$ref: "#/components/responses/InvalidRequest"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "408": {$ref: "#/components/responses/RequestTimeout"}
        "409": {$ref: "#/components/responses/ConflictOrCheckLoosenedOrUnsupportedCluster"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "424": {$ref: "#/components/responses/ServiceMisconfigured"}
        "429": {$ref: "#/components/responses/TooManyRequests"}
        "503": {$ref: "#/components/responses/ClusterUnavailableOrOverloaded"}
    patch:
      operationId: patchGrant
      tags: [Grants]
      summary: Change part of a grant's spec
      description: |-
        `spec` is a JSON merge patch: objects merge, `null` removes a field, and anything else replaces it. It may loosen the checks that it names.

        Needs `patch` on `joingrants`.
      security:
      - admin: []
      x-kubernetes-access: {group: kubejoin.internal, verb: patch, resource: joingrants}
      parameters: [{$ref: "#/components/parameters/cluster"}, {$ref: "#/components/parameters/name"}]
      requestBody:
        required: true
        content:
          application/json:
            example: {spec: {expiresAt: "2030-06-30T00:00:00Z", maxNodes: null}}
            schema: {$ref: "#/components/schemas/PatchGrantRequest"}
      responses:
        "200":
          description: The grant. It never holds a pass.
          content:
            application/json:
              example: {name: workers, uid: 0b1e7c52-6f0d-4c55-9d0a-3f6b1f1d8a10, resourceVersion: "4711", createdAt: "2030-01-01T08:00:00Z", state: active, spec: {expiresAt: "2030-01-31T00:00:00Z", maxNodes: 10, labels: {example.com/pool: batch}}, status: {passes: [{id: 9c41f2a07be3d865, kid: 27d0b6e1f49a53c8}]}}
              schema: {$ref: "#/components/schemas/Grant"}
        "400": {$ref: "#/components/responses/InvalidRequest"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "408": {$ref: "#/components/responses/RequestTimeout"}
        "409": {$ref: "#/components/responses/ConflictOrUnsupportedCluster"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "424": {$ref: "#/components/responses/ServiceMisconfigured"}
        "429": {$ref: "#/components/responses/TooManyRequests"}
        "503": {$ref: "#/components/responses/ClusterUnavailableOrOverloaded"}
    delete:
      operationId: deleteGrant
      tags: [Grants]
      summary: Revoke a grant and delete it
      description: |-
        It is deleted only when the revocation is complete. Its joins stay as history.

        Needs `delete` on `joingrants`.
      security:
      - admin: []
      x-kubernetes-access: {group: kubejoin.internal, verb: delete, resource: joingrants}
      parameters:
      - {$ref: "#/components/parameters/cluster"}
      - {$ref: "#/components/parameters/name"}
      - schema: {type: string, maxLength: 512}
        required: false
        description: Kept on the object and in the audit log.
        name: reason
        in: query
      - schema: {type: string, enum: ["true", "false"]}
        required: false
        description: Only say what would be done.
        name: dryRun
        in: query
      responses:
        "200":
          description: What was done. Check `complete`.
          content:
            application/json:
              example: {complete: true, deleted: [abcdef], failed: [], remaining: 0, tokensValidUntil: "2030-01-01T09:05:11Z", stillTrusted: [{nodeName: w1, join: 5f0c1d7e9a3b48c2b6d4e8f0a1c3e5d7, registered: true}], unpinned: 0}
              schema: {$ref: "#/components/schemas/Revocation"}
        "400": {$ref: "#/components/responses/InvalidRequest"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/UnsupportedCluster"}
        "424": {$ref: "#/components/responses/ServiceMisconfigured"}
        "429": {$ref: "#/components/responses/TooManyRequests"}
        "431": {$ref: "#/components/responses/UrlTooLong"}
        "503": {$ref: "#/components/responses/ClusterUnavailableOrOverloaded"}
  /v1/clusters/{cluster}/grants/{name}/revoke:
    post:
      operationId: revokeGrant
      tags: [Grants]
      summary: Revoke a grant for good
      description: |-
        No token is minted and no certificate approved after this returns. Machines that have a certificate keep it.

        Needs `create` on `joingrants/revoke`.
      security:
      - admin: []
      x-kubernetes-access: {group: kubejoin.internal, verb: create, resource: joingrants/revoke}
      parameters: [{$ref: "#/components/parameters/cluster"}, {$ref: "#/components/parameters/name"}]
      requestBody:
        required: false
        content:
          application/json:
            example: {reason: user-data was posted in a ticket}
            schema: {$ref: "#/components/schemas/RevokeGrantRequest"}
      responses:
        "200":
          description: What was done. Check `complete`.
          content:
            application/json:
              example: {complete: true, deleted: [abcdef], failed: [], remaining: 0, tokensValidUntil: "2030-01-01T09:05:11Z", stillTrusted: [{nodeName: w1, join: 5f0c1d7e9a3b48c2b6d4e8f0a1c3e5d7, registered: true}], unpinned: 0}
              schema: {$ref: "#/components/schemas/Revocation"}
        "400": {$ref: "#/components/responses/InvalidRequest"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "408": {$ref: "#/components/responses/RequestTimeout"}
        "409": {$ref: "#/components/responses/UnsupportedCluster"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "424": {$ref: "#/components/responses/ServiceMisconfigured"}
        "429": {$ref: "#/components/responses/TooManyRequests"}
        "503": {$ref: "#/components/responses/ClusterUnavailableOrOverloaded"}
  /v1/clusters/{cluster}/grants/{name}/pause:
    post:
      operationId: pauseGrant
      tags: [Grants]
      summary: Stop a grant's joins for now
      description: |-
        It deletes their tokens. Machines wait, and join once the grant is resumed. Nodes are not affected.

        Needs `create` on `joingrants/pause`.
      security:
      - admin: []
      x-kubernetes-access: {group: kubejoin.internal, verb: create, resource: joingrants/pause}
      parameters: [{$ref: "#/components/parameters/cluster"}, {$ref: "#/components/parameters/name"}]
      requestBody:
        required: false
        content:
          application/json:
            example: {reason: bad image}
            schema: {$ref: "#/components/schemas/PauseGrantRequest"}
      responses:
        "200":
          description: What was done. Check `complete`.
          content:
            application/json:
              example: {complete: true, deleted: [abcdef], failed: [], remaining: 0, tokensValidUntil: "2030-01-01T09:05:11Z", stillTrusted: [{nodeName: w1, join: 5f0c1d7e9a3b48c2b6d4e8f0a1c3e5d7, registered: true}], unpinned: 0, paused: {at: "2030-01-01T09:05:00Z", by: kubernetes-admin, reason: bad image}}
              schema: {$ref: "#/components/schemas/Pause"}
        "400": {$ref: "#/components/responses/InvalidRequest"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/ForbiddenOrGrantRevoked"}
        "404": {$ref: "#/components/responses/NotFound"}
        "408": {$ref: "#/components/responses/RequestTimeout"}
        "409": {$ref: "#/components/responses/UnsupportedCluster"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "424": {$ref: "#/components/responses/ServiceMisconfigured"}
        "429": {$ref: "#/components/responses/TooManyRequests"}
        "503": {$ref: "#/components/responses/ClusterUnavailableOrOverloaded"}
  /v1/clusters/{cluster}/grants/{name}/resume:
    post:
      operationId: resumeGrant
      tags: [Grants]
      summary: End a pause
      description: Needs `create` on `joingrants/resume`.
      security:
      - admin: []
      x-kubernetes-access: {group: kubejoin.internal, verb: create, resource: joingrants/resume}
      parameters: [{$ref: "#/components/parameters/cluster"}, {$ref: "#/components/parameters/name"}]
      requestBody:
        required: false
        content:
          application/json:
            example: {reason: the image is mended}
            schema: {$ref: "#/components/schemas/ResumeGrantRequest"}
      responses:
        "200":
          description: Machines can join again.
          content:
            application/json:
              example: {wasPaused: {at: "2030-01-01T09:05:00Z", by: kubernetes-admin, reason: bad image}}
              schema: {$ref: "#/components/schemas/Resumption"}
        "400": {$ref: "#/components/responses/InvalidRequest"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/ForbiddenOrGrantRevoked"}
        "404": {$ref: "#/components/responses/NotFound"}
        "408": {$ref: "#/components/responses/RequestTimeout"}
        "409": {$ref: "#/components/responses/UnsupportedCluster"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "424": {$ref: "#/components/responses/ServiceMisconfigured"}
        "429": {$ref: "#/components/responses/TooManyRequests"}
        "503": {$ref: "#/components/responses/ClusterUnavailableOrOverloaded"}
  /v1/clusters/{cluster}/grants/{name}/egress:
    get:
      operationId: getGrantEgress
      tags: [Grants]
      summary: List the hosts that a grant's machines contact
      description: Needs `get` on `joingrants`.
      security:
      - admin: []
      x-kubernetes-access: {group: kubejoin.internal, verb: get, resource: joingrants}
      parameters: [{$ref: "#/components/parameters/cluster"}, {$ref: "#/components/parameters/name"}]
      responses:
        "200":
          description: Hosts, with the port where it is not the scheme's own.
          content:
            application/json:
              example: {hosts: [join.example.com, 192.0.2.10:6443]}
              schema: {$ref: "#/components/schemas/Egress"}
        "400": {$ref: "#/components/responses/InvalidRequest"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/GrantInvalidOrUnsupportedCluster"}
        "424": {$ref: "#/components/responses/ServiceMisconfigured"}
        "429": {$ref: "#/components/responses/TooManyRequests"}
        "503": {$ref: "#/components/responses/ClusterUnavailableOrOverloaded"}
  /v1/clusters/{cluster}/grants/{name}/user-data:
    get:
      operationId: getUserData
      tags: [Grants]
      summary: Render a grant's user-data
      description: |-
        It mints nothing, and is the same bytes each time. With `Accept: text/plain` the answer is the user-data alone.

        Needs `create` on `joingrants/pass`.
      security:
      - admin: []
      x-kubernetes-access: {group: kubejoin.internal, verb: create, resource: joingrants/pass}
      parameters:
      - {$ref: "#/components/parameters/cluster"}
      - {$ref: "#/components/parameters/name"}
      - schema: {type: string, enum: [pass, curl, sh, cloud-config, mime, include, maas, nocloud, ignition, lima, capi, hetzner-autoscaler, secret], default: mime}
        required: false
        name: format
        in: query
      responses:
        "200":
          description: The user-data.
          content:
            application/json:
              example: {format: pass, userData: "eyJ...\n", contentType: text/plain, passId: 9c41f2a07be3d865, expiresAt: "2030-01-31T00:00:00Z", warnings: []}
              schema: {$ref: "#/components/schemas/UserData"}
            text/plain: {schema: {type: string}}
        "400": {$ref: "#/components/responses/InvalidRequest"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/ForbiddenOrGrantRevokedOrGrantExpired"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/GrantInvalidOrUnsupportedCluster"}
        "424": {$ref: "#/components/responses/ServiceMisconfigured"}
        "429": {$ref: "#/components/responses/TooManyRequests"}
        "431": {$ref: "#/components/responses/UrlTooLong"}
        "503": {$ref: "#/components/responses/ClusterUnavailableOrOverloaded"}
    post:
      operationId: renderUserData
      tags: [Grants]
      summary: Render a grant's user-data, with a format's options
      description: |-
        It mints nothing, and is the same bytes each time. With `Accept: text/plain` the answer is the user-data alone.

        Needs `create` on `joingrants/pass`.
      security:
      - admin: []
      x-kubernetes-access: {group: kubejoin.internal, verb: create, resource: joingrants/pass}
      parameters: [{$ref: "#/components/parameters/cluster"}, {$ref: "#/components/parameters/name"}]
      requestBody:
        required: false
        content:
          application/json:
            example: {format: sh}
            schema: {$ref: "#/components/schemas/RenderUserDataRequest"}
      responses:
        "200":
          description: The user-data.
          content:
            application/json:
              example: {format: pass, userData: "eyJ...\n", contentType: text/plain, passId: 9c41f2a07be3d865, expiresAt: "2030-01-31T00:00:00Z", warnings: []}
              schema: {$ref: "#/components/schemas/UserData"}
            text/plain: {schema: {type: string}}
        "400": {$ref: "#/components/responses/InvalidRequest"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/ForbiddenOrGrantRevokedOrGrantExpired"}
        "404": {$ref: "#/components/responses/NotFound"}
        "408": {$ref: "#/components/responses/RequestTimeout"}
        "409": {$ref: "#/components/responses/GrantInvalidOrUnsupportedCluster"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "424": {$ref: "#/components/responses/ServiceMisconfigured"}
        "429": {$ref: "#/components/responses/TooManyRequests"}
        "503": {$ref: "#/components/responses/ClusterUnavailableOrOverloaded"}
  /v1/clusters/{cluster}/grants/{name}/rotate:
    post:
      operationId: rotateGrant
      tags: [Grants]
      summary: Give a grant a new pass
      description: Needs `create` on `joingrants/rotate`.
      security:
      - admin: []
      x-kubernetes-access: {group: kubejoin.internal, verb: create, resource: joingrants/rotate}
      parameters: [{$ref: "#/components/parameters/cluster"}, {$ref: "#/components/parameters/name"}]
      requestBody:
        required: false
        content:
          application/json:
            example: {overlap: 7d}
            schema: {$ref: "#/components/schemas/RotateGrantRequest"}
      responses:
        "200":
          description: The grant, and what was revoked.
          content:
            application/json:
              example: {grant: {name: workers, uid: 0b1e7c52-6f0d-4c55-9d0a-3f6b1f1d8a10, resourceVersion: "4711", createdAt: "2030-01-01T08:00:00Z", state: active, spec: {expiresAt: "2030-01-31T00:00:00Z", maxNodes: 10, labels: {example.com/pool: batch}}, status: {passes: [{id: 9c41f2a07be3d865, kid: 27d0b6e1f49a53c8}]}}, warnings: []}
              schema: {$ref: "#/components/schemas/GrantRotation"}
        "400": {$ref: "#/components/responses/InvalidRequest"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/ForbiddenOrGrantRevoked"}
        "404": {$ref: "#/components/responses/NotFound"}
        "408": {$ref: "#/components/responses/RequestTimeout"}
        "409": {$ref: "#/components/responses/ConflictOrUnsupportedCluster"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "424": {$ref: "#/components/responses/ServiceMisconfigured"}
        "429": {$ref: "#/components/responses/TooManyRequests"}
        "503": {$ref: "#/components/responses/ClusterUnavailableOrOverloaded"}
  /v1/clusters/{cluster}/grants/{name}/machines:
    post:
      operationId: importMachines
      tags: [Inventory]
      summary: Add machines to a grant's inventory
      description: |-
        An entry replaces the one with the same node name. It keeps that one's TPM key, unless it gives another or describes another board. All are checked before any is written.

        Needs `create` on `joinmachines`.
      security:
      - admin: []
      x-kubernetes-access: {group: kubejoin.internal, verb: create, resource: joinmachines}
      parameters: [{$ref: "#/components/parameters/cluster"}, {$ref: "#/components/parameters/name"}]
      requestBody:
        required: true
        content:
          application/json:
            example: {machines: [{nodeName: r7-01, serial: 7XK2PQ3, macs: [3c:ec:ef:10:22:01], labels: {slot: "1"}}]}
            schema: {$ref: "#/components/schemas/ImportMachinesRequest"}
      responses:
        "200":
          description: What was done. Check `remaining`.
          content:
            application/json:
              example: {added: 1, changed: 0, unchanged: 0, remaining: 0, warnings: []}
              schema: {$ref: "#/components/schemas/MachineImport"}
        "400": {$ref: "#/components/responses/InvalidRequest"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "408": {$ref: "#/components/responses/RequestTimeout"}
        "409": {$ref: "#/components/responses/ConflictOrGrantInvalidOrUnsupportedCluster"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "424": {$ref: "#/components/responses/ServiceMisconfigured"}
        "429": {$ref: "#/components/responses/TooManyRequests"}
        "503": {$ref: "#/components/responses/ClusterUnavailableOrOverloaded"}
  /v1/clusters/{cluster}/machines:
    get:
      operationId: listMachines
      tags: [Inventory]
      summary: List the inventory, with how far each machine has come
      description: Needs `list` on `joinmachines`, or `list` on `joingrants/nodes` for the grant.
      security:
      - admin: []
      x-kubernetes-access: {group: kubejoin.internal, verb: list, resource: joinmachines}
      parameters:
      - {$ref: "#/components/parameters/cluster"}
      - schema: {type: string, maxLength: 63, pattern: "^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$"}
        required: false
        name: grant
        in: query
      - schema: {type: string, enum: ["true", "false"]}
        required: false
        description: Also machines that have asked, and fit no entry.
        name: unlisted
        in: query
      - schema: {type: string, enum: ["true", "false"]}
        required: false
        description: Only machines that have not joined.
        name: missing
        in: query
      responses:
        "200":
          description: The machines, by grant and name.
          content:
            application/json:
              example: {items: [{grant: rack-7, nodeName: r7-01, serial: 7XK2PQ3, macs: [3c:ec:ef:10:22:01], labels: {slot: "1"}, state: missing}]}
              schema: {$ref: "#/components/schemas/MachineList"}
        "400": {$ref: "#/components/responses/InvalidRequest"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/UnsupportedCluster"}
        "424": {$ref: "#/components/responses/ServiceMisconfigured"}
        "429": {$ref: "#/components/responses/TooManyRequests"}
        "431": {$ref: "#/components/responses/UrlTooLong"}
        "503": {$ref: "#/components/responses/ClusterUnavailableOrOverloaded"}
  /v1/clusters/{cluster}/grants/{name}/machines/{nodeName}:
    delete:
      operationId: removeMachine
      tags: [Inventory]
      summary: Take a machine out of a grant's inventory
      description: |-
        Its Node, if it has one, stays.

        Needs `delete` on `joinmachines`.
      security:
      - admin: []
      x-kubernetes-access: {group: kubejoin.internal, verb: delete, resource: joinmachines}
      parameters:
      - {$ref: "#/components/parameters/cluster"}
      - {$ref: "#/components/parameters/name"}
      - schema: {type: string, maxLength: 63, pattern: "^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$"}
        required: true
        name: nodeName
        in: path
      responses:
        "200":
          description: The machine that was taken out.
          content:
            application/json:
              example: {grant: rack-7, nodeName: r7-01}
              schema: {$ref: "#/components/schemas/RemovedMachine"}
        "400": {$ref: "#/components/responses/InvalidRequest"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/UnsupportedCluster"}
        "424": {$ref: "#/components/responses/ServiceMisconfigured"}
        "429": {$ref: "#/components/responses/TooManyRequests"}
        "503": {$ref: "#/components/responses/ClusterUnavailableOrOverloaded"}
  /v1/clusters/{cluster}/grant-drafts:
    post:
      operationId: draftGrant
      tags: [Grants]
      summary: Turn the flags of `grant create` into a grant's spec
      description: It reads and stores nothing. It needs a valid token, and no right.
      security:
      - admin: []
      parameters: [{$ref: "#/components/parameters/cluster"}]
      requestBody:
        required: false
        content:
          application/json:
            example: {name: gpu, flags: {maxNodes: "3", taint: [gpu=yes:NoSchedule]}}
            schema: {$ref: "#/components/schemas/DraftGrantRequest"}
      responses:
        "200":
          description: A valid spec, or else the faults.
          content:
            application/json:
              example: {named: [maxNodes], faults: [{flag: maxNodes, detail: Give a whole number.}]}
              schema: {$ref: "#/components/schemas/GrantDraft"}
        "400": {$ref: "#/components/responses/InvalidRequest"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "408": {$ref: "#/components/responses/RequestTimeout"}
        "409": {$ref: "#/components/responses/UnsupportedCluster"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "424": {$ref: "#/components/responses/ServiceMisconfigured"}
        "429": {$ref: "#/components/responses/TooManyRequests"}
        "503": {$ref: "#/components/responses/ClusterUnavailableOrOverloaded"}
  /v1/clusters/{cluster}/grants/{name}/machine-file:
    post:
      operationId: readMachineFile
      tags: [Inventory]
      summary: Turn a file that `machine import` reads into entries
      description: |-
        It stores nothing.

        Needs `create` on `joinmachines`.
      security:
      - admin: []
      x-kubernetes-access: {group: kubejoin.internal, verb: create, resource: joinmachines}
      parameters: [{$ref: "#/components/parameters/cluster"}, {$ref: "#/components/parameters/name"}]
      requestBody:
        required: true
        content:
          application/json:
            example: {fileName: rack.csv, content: bmFtZSxzZXJpYWwKcjctMDEsN1hLMlBRMw==}
            schema: {$ref: "#/components/schemas/ReadMachineFileRequest"}
      responses:
        "200":
          description: Entries to import.
          content:
            application/json:
              example: {machines: [{nodeName: r7-01, serial: 7XK2PQ3}], warnings: []}
              schema: {$ref: "#/components/schemas/MachineFile"}
        "400": {$ref: "#/components/responses/InvalidRequest"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "408": {$ref: "#/components/responses/RequestTimeout"}
        "409": {$ref: "#/components/responses/UnsupportedCluster"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "424": {$ref: "#/components/responses/ServiceMisconfigured"}
        "429": {$ref: "#/components/responses/TooManyRequests"}
        "503": {$ref: "#/components/responses/ClusterUnavailableOrOverloaded"}
  /v1/clusters/{cluster}/joins:
    get:
      operationId: listJoins
      tags: [Joins]
      summary: List joins
      description: Needs `list` on `nodejoins`, or `list` on `joingrants/nodes` for the grant.
      security:
      - admin: []
      x-kubernetes-access: {group: kubejoin.internal, verb: list, resource: nodejoins}
      parameters:
      - {$ref: "#/components/parameters/cluster"}
      - schema: {type: string, maxLength: 63, pattern: "^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$"}
        required: false
        name: grant
        in: query
      - schema: {type: string, maxLength: 63, pattern: "^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$"}
        required: false
        name: node
        in: query
      - schema: {type: string, enum: [waiting, issued, approved, joined, failed, expired, revoked]}
        required: false
        name: state
        in: query
      - schema: {type: string, enum: ["true", "false"]}
        required: false
        description: Only joins that failed, expired or are held up.
        name: failed
        in: query
      - schema: {type: string, enum: ["true", "false"]}
        required: false
        description: Only joins whose machine warned of something.
        name: warned
        in: query
      - schema: {type: string, enum: [joined, failed]}
        required: false
        description: The joins behind that count. `since` is then the time of the outcome.
        name: outcome
        in: query
      - schema:
          anyOf:
          - {type: string, format: date-time}
          - {type: string, pattern: "^(\\d{1,6}[smhd]){1,4}$|^0$"}
        required: false
        description: A time or a duration. Only joins active since then, or in an eviction, made since then.
        name: since
        in: query
      - schema: {type: string, pattern: "^[0-9a-f]{16}$"}
        required: false
        description: A pass's id.
        name: pass
        in: query
      - schema: {type: string, maxLength: 64}
        required: false
        description: An address or a CIDR range.
        name: source
        in: query
      - schema: {type: integer, minimum: 1, maximum: 500}
        required: false
        name: limit
        in: query
      - schema: {type: string, maxLength: 2048}
        required: false
        description: The `next` of the page before.
        name: after
        in: query
      - schema: {type: string, enum: [newest]}
        required: false
        description: By last activity, in full pages and with `total`. It reads every match, and may lag a moment.
        name: order
        in: query
      - schema: {type: string, maxLength: 63}
        required: false
        description: "With `order`: part of a node name, or a whole state, role, grant, source or serial, in lower case."
        name: search
        in: query
      responses:
        "200":
          description: A page of joins.
          content:
            application/json:
              example: {items: [{id: 5f0c1d7e9a3b48c2b6d4e8f0a1c3e5d7, createdAt: "2030-01-01T09:00:00Z", trusted: false, grant: workers, grantUid: 0b1e7c52-6f0d-4c55-9d0a-3f6b1f1d8a10, nodeName: w1, passId: 9c41f2a07be3d865, keyId: 27d0b6e1f49a53c8, source: 192.0.2.21, state: issued, pinned: true, token: {id: abcdef, distribution: kubeadm, expiresAt: "2030-01-01T09:15:00Z"}, timeline: [{at: "2030-01-01T09:00:00Z", event: token abcdef}]}]}
              schema: {$ref: "#/components/schemas/JoinList"}
        "400": {$ref: "#/components/responses/InvalidRequest"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/UnsupportedCluster"}
        "424": {$ref: "#/components/responses/ServiceMisconfigured"}
        "429": {$ref: "#/components/responses/TooManyRequests"}
        "431": {$ref: "#/components/responses/UrlTooLong"}
        "503": {$ref: "#/components/responses/ClusterUnavailableOrOverloaded"}
  /v1/clusters/{cluster}/join-counts:
    get:
      operationId: countJoins
      tags: [Joins]
      summary: Count joins and failures over time
      description: |-
        It counts the records that are still kept, so a failure that a retry mended counts as a join.

        Needs `list` on `nodejoins`, or `list` on `joingrants/nodes` for the grant.
      security:
      - admin: []
      x-kubernetes-access: {group: kubejoin.internal, verb: list, resource: nodejoins}
      parameters:
      - {$ref: "#/components/parameters/cluster"}
      - schema: {type: string, pattern: "^(\\d{1,6}[smhd]){1,4}$|^0$", default: 24h}
        required: false
        name: within
        in: query
      - schema: {type: string, maxLength: 63, pattern: "^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$"}
        required: false
        name: grant
        in: query
      responses:
        "200":
          description: The counts.
          content:
            application/json:
              example: {periods: [{from: "2030-01-01T09:00:00Z", joined: 12, failed: 1}]}
              schema: {$ref: "#/components/schemas/JoinCounts"}
        "400": {$ref: "#/components/responses/InvalidRequest"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/UnsupportedCluster"}
        "424": {$ref: "#/components/responses/ServiceMisconfigured"}
        "429": {$ref: "#/components/responses/TooManyRequests"}
        "431": {$ref: "#/components/responses/UrlTooLong"}
        "503": {$ref: "#/components/responses/ClusterUnavailableOrOverloaded"}
  /v1/clusters/{cluster}/joins/{join}:
    get:
      operationId: getJoin
      tags: [Joins]
      summary: Read a join
      description: Needs `get` on `nodejoins`, or `get` on `joingrants/nodes` for the grant.
      security:
      - admin: []
      x-kubernetes-access: {group: kubejoin.internal, verb: get, resource: nodejoins}
      parameters: [{$ref: "#/components/parameters/cluster"}, {$ref: "#/components/parameters/join"}]
      responses:
        "200":
          description: The join.
          content:
            application/json:
              example: {id: 5f0c1d7e9a3b48c2b6d4e8f0a1c3e5d7, createdAt: "2030-01-01T09:00:00Z", trusted: false, grant: workers, grantUid: 0b1e7c52-6f0d-4c55-9d0a-3f6b1f1d8a10, nodeName: w1, passId: 9c41f2a07be3d865, keyId: 27d0b6e1f49a53c8, source: 192.0.2.21, state: issued, pinned: true, token: {id: abcdef, distribution: kubeadm, expiresAt: "2030-01-01T09:15:00Z"}, timeline: [{at: "2030-01-01T09:00:00Z", event: token abcdef}]}
              schema: {$ref: "#/components/schemas/Join"}
        "400": {$ref: "#/components/responses/InvalidRequest"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/UnsupportedCluster"}
        "424": {$ref: "#/components/responses/ServiceMisconfigured"}
        "429": {$ref: "#/components/responses/TooManyRequests"}
        "503": {$ref: "#/components/responses/ClusterUnavailableOrOverloaded"}
  /v1/clusters/{cluster}/joins/{join}/approve:
    post:
      operationId: approveJoin
      tags: [Joins]
      summary: Let in a machine that waits for manual approval
      description: Needs `create` on `nodejoins/approve`, or `create` on `joingrants/nodes` for the grant.
      security:
      - admin: []
      x-kubernetes-access: {group: kubejoin.internal, verb: create, resource: nodejoins/approve}
      parameters: [{$ref: "#/components/parameters/cluster"}, {$ref: "#/components/parameters/join"}]
      requestBody:
        required: false
        content:
          application/json:
            example: {code: K7QD-2MXB}
            schema: {$ref: "#/components/schemas/ApproveJoinRequest"}
      responses:
        "200":
          description: The join.
          content:
            application/json:
              example: {id: 5f0c1d7e9a3b48c2b6d4e8f0a1c3e5d7, createdAt: "2030-01-01T09:00:00Z", trusted: false, grant: workers, grantUid: 0b1e7c52-6f0d-4c55-9d0a-3f6b1f1d8a10, nodeName: w1, passId: 9c41f2a07be3d865, keyId: 27d0b6e1f49a53c8, source: 192.0.2.21, state: issued, pinned: true, token: {id: abcdef, distribution: kubeadm, expiresAt: "2030-01-01T09:15:00Z"}, timeline: [{at: "2030-01-01T09:00:00Z", event: token abcdef}]}
              schema: {$ref: "#/components/schemas/Join"}
        "400": {$ref: "#/components/responses/InvalidRequest"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/ApproveJoin403"}
        "404": {$ref: "#/components/responses/NotFound"}
        "408": {$ref: "#/components/responses/RequestTimeout"}
        "409": {$ref: "#/components/responses/ConflictOrGrantInvalidOrUnsupportedCluster"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "424": {$ref: "#/components/responses/ServiceMisconfigured"}
        "429": {$ref: "#/components/responses/TooManyRequests"}
        "503": {$ref: "#/components/responses/ClusterUnavailableOrOverloaded"}
  /v1/clusters/{cluster}/joins/{join}/deny:
    post:
      operationId: denyJoin
      tags: [Joins]
      summary: Turn a waiting machine away for good
      description: Needs `create` on `nodejoins/approve`, or `create` on `joingrants/nodes` for the grant.
      security:
      - admin: []
      x-kubernetes-access: {group: kubejoin.internal, verb: create, resource: nodejoins/approve}
      parameters: [{$ref: "#/components/parameters/cluster"}, {$ref: "#/components/parameters/join"}]
      requestBody:
        required: false
        content:
          application/json:
            example: {reason: not ours}
            schema: {$ref: "#/components/schemas/DenyJoinRequest"}
      responses:
        "200":
          description: The join.
          content:
            application/json:
              example: {id: 5f0c1d7e9a3b48c2b6d4e8f0a1c3e5d7, createdAt: "2030-01-01T09:00:00Z", trusted: false, grant: workers, grantUid: 0b1e7c52-6f0d-4c55-9d0a-3f6b1f1d8a10, nodeName: w1, passId: 9c41f2a07be3d865, keyId: 27d0b6e1f49a53c8, source: 192.0.2.21, state: issued, pinned: true, token: {id: abcdef, distribution: kubeadm, expiresAt: "2030-01-01T09:15:00Z"}, timeline: [{at: "2030-01-01T09:00:00Z", event: token abcdef}]}
              schema: {$ref: "#/components/schemas/Join"}
        "400": {$ref: "#/components/responses/InvalidRequest"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "408": {$ref: "#/components/responses/RequestTimeout"}
        "409": {$ref: "#/components/responses/ConflictOrUnsupportedCluster"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "424": {$ref: "#/components/responses/ServiceMisconfigured"}
        "429": {$ref: "#/components/responses/TooManyRequests"}
        "503": {$ref: "#/components/responses/ClusterUnavailableOrOverloaded"}
  /v1/clusters/{cluster}/tokens:
    post:
      operationId: createToken
      tags: [Tokens]
      summary: Mint a classic token
      description: |-
        For pasting by hand. It is shown once, and is not pinned: until it expires it joins any number of machines, under any name.

        Needs `create` on `jointokens`.
      security:
      - admin: []
      x-kubernetes-access: {group: kubejoin.internal, verb: create, resource: jointokens}
      parameters: [{$ref: "#/components/parameters/cluster"}]
      requestBody:
        required: false
        content:
          application/json:
            example: {ttl: 30m, description: rack 7}
            schema: {$ref: "#/components/schemas/CreateTokenRequest"}
      responses:
        "201":
          description: The token.
          content:
            application/json:
              example:
                {
                  id: abcdef,
                  distribution: kubeadm,
                  endpoint: https://192.0.2.10:6443,
                  token: abcdef.0123456789abcdef,
                  expiresAt: "2030-01-01T09:15:00Z",
                  caCertificate: "-----BEGIN CERTIFICATE-----

                    MIIB...

                    -----END CERTIFICATE-----\n",
                  caCertHashes: [sha256:28ceb63c55efa6e3f663705d7ba5e9fe5b8ae50d1c48cf8117133ed230844402],
                  kubernetesVersion: v1.34.3,
                  command: kubeadm join 192.0.2.10:6443 --token abcdef.0123456789abcdef --discovery-token-ca-cert-hash sha256:28ceb63c55efa6e3f663705d7ba5e9fe5b8ae50d1c48cf8117133ed230844402,
                  warnings: []
                }
              schema: {$ref: "#/components/schemas/ClassicToken"}
        "400": {$ref: "#/components/responses/InvalidRequest"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/ForbiddenOrClusterFrozen"}
        "404": {$ref: "#/components/responses/NotFound"}
        "408": {$ref: "#/components/responses/RequestTimeout"}
        "409": {$ref: "#/components/responses/ConflictOrUnsupportedCluster"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "424": {$ref: "#/components/responses/ServiceMisconfigured"}
        "429": {$ref: "#/components/responses/TooManyRequests"}
        "503": {$ref: "#/components/responses/ClusterUnavailableOrOverloaded"}
    get:
      operationId: listTokens
      tags: [Tokens]
      summary: List tokens
      description: |-
        Classic tokens, and then those that joins have now. No secret is listed.

        Needs `list` on `jointokens`.
      security:
      - admin: []
      x-kubernetes-access: {group: kubejoin.internal, verb: list, resource: jointokens}
      parameters:
      - {$ref: "#/components/parameters/cluster"}
      - schema: {type: integer, minimum: 1, maximum: 500}
        required: false
        name: limit
        in: query
      - schema: {type: string, maxLength: 2048}
        required: false
        description: The `next` of the page before.
        name: after
        in: query
      - schema: {type: string, enum: ["true", "false"]}
        required: false
        description: End the last page with the bootstrap tokens that kubejoin has no record of.
        name: all
        in: query
      responses:
        "200":
          description: A page of tokens.
          content:
            application/json:
              example: {items: [{id: abcdef, kind: classic, state: live, expiresAt: "2030-01-01T09:15:00Z"}]}
              schema: {$ref: "#/components/schemas/TokenList"}
        "400": {$ref: "#/components/responses/InvalidRequest"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/UnsupportedCluster"}
        "424": {$ref: "#/components/responses/ServiceMisconfigured"}
        "429": {$ref: "#/components/responses/TooManyRequests"}
        "431": {$ref: "#/components/responses/UrlTooLong"}
        "503": {$ref: "#/components/responses/ClusterUnavailableOrOverloaded"}
  /v1/clusters/{cluster}/tokens/{id}:
    delete:
      operationId: revokeToken
      tags: [Tokens]
      summary: Revoke a token
      description: |-
        If it is a join's, that join ends for good.

        Needs `delete` on `jointokens`.
      security:
      - admin: []
      x-kubernetes-access: {group: kubejoin.internal, verb: delete, resource: jointokens}
      parameters:
      - {$ref: "#/components/parameters/cluster"}
      - schema: {type: string, pattern: "^[a-z0-9]{6}$"}
        required: true
        name: id
        in: path
      - schema: {type: string, maxLength: 512}
        required: false
        description: Kept on the object and in the audit log.
        name: reason
        in: query
      - schema: {type: string, enum: ["true", "false"]}
        required: false
        description: Only say what would be done.
        name: dryRun
        in: query
      - schema: {type: string, enum: ["true", "false"]}
        required: false
        description: Even if kubejoin did not make it. That needs the capability `any-token-revocation`.
        name: any
        in: query
      responses:
        "200":
          description: What was done. Check `complete`.
          content:
            application/json:
              example: {complete: true, deleted: [abcdef], failed: [], remaining: 0, tokensValidUntil: "2030-01-01T09:05:11Z", stillTrusted: [{nodeName: w1, join: 5f0c1d7e9a3b48c2b6d4e8f0a1c3e5d7, registered: true}], unpinned: 0}
              schema: {$ref: "#/components/schemas/TokenRevocation"}
        "400": {$ref: "#/components/responses/InvalidRequest"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/UnsupportedCluster"}
        "424": {$ref: "#/components/responses/ServiceMisconfigured"}
        "429": {$ref: "#/components/responses/TooManyRequests"}
        "431": {$ref: "#/components/responses/UrlTooLong"}
        "503": {$ref: "#/components/responses/ClusterUnavailableOrOverloaded"}
  /v1/clusters/{cluster}/nodes:
    get:
      operationId: listNodes
      tags: [Nodes]
      summary: List the cluster's Nodes
      description: Needs `list` on `nodejoins`, or `list` on `joingrants/nodes` for the grant.
      security:
      - admin: []
      x-kubernetes-access: {group: kubejoin.internal, verb: list, resource: nodejoins}
      parameters:
      - {$ref: "#/components/parameters/cluster"}
      - schema: {type: integer, minimum: 1, maximum: 500}
        required: false
        name: limit
        in: query
      - schema: {type: string, maxLength: 2048}
        required: false
        description: The `next` of the page before.
        name: after
        in: query
      - schema: {type: string, maxLength: 253, pattern: "^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$"}
        required: false
        description: Only the Node of this name.
        name: node
        in: query
      responses:
        "200":
          description: A page of Nodes, by name.
          content:
            application/json:
              example: {items: [{name: w1, uid: 7d1e, createdAt: "2030-01-01T09:00:00Z", ready: true, cordoned: false, standing: unmanaged, roles: []}]}
              schema: {$ref: "#/components/schemas/NodeList"}
        "400": {$ref: "#/components/responses/InvalidRequest"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/UnsupportedCluster"}
        "424": {$ref: "#/components/responses/ServiceMisconfigured"}
        "429": {$ref: "#/components/responses/TooManyRequests"}
        "431": {$ref: "#/components/responses/UrlTooLong"}
        "503": {$ref: "#/components/responses/ClusterUnavailableOrOverloaded"}
  /v1/clusters/{cluster}/nodes/{name}/evict:
    post:
      operationId: evictNode
      tags: [Nodes]
      summary: Remove a node so that it stays out
      description: |-
        Lists the name, waits until admission refuses it, then deletes the Node and ends its joins. It can be repeated.

        Needs `create` on `nodes/evict`, or `delete` on `joingrants/nodes` for the grant.
      security:
      - admin: []
      x-kubernetes-access: {group: kubejoin.internal, verb: create, resource: nodes/evict}
      parameters:
      - {$ref: "#/components/parameters/cluster"}
      - schema: {type: string, maxLength: 253, pattern: "^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$"}
        required: true
        name: name
        in: path
      requestBody:
        required: false
        content:
          application/json:
            example: {reason: joined with leaked user-data}
            schema: {$ref: "#/components/schemas/EvictNodeRequest"}
      responses:
        "200":
          description: What was done. Check `complete`.
          content:
            application/json:
              example: {dryRun: false, complete: true, nodes: [{name: w1, ready: false, joins: [{id: 5f0c1d7e9a3b48c2b6d4e8f0a1c3e5d7, grant: workers, source: 192.0.2.21}]}], failed: [], skipped: [], remaining: 0, notes: [], warnings: []}
              schema: {$ref: "#/components/schemas/NodeOutcome"}
        "400": {$ref: "#/components/responses/InvalidRequest"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "408": {$ref: "#/components/responses/RequestTimeout"}
        "409": {$ref: "#/components/responses/ConflictOrUnsupportedCluster"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "424": {$ref: "#/components/responses/ServiceMisconfigured"}
        "429": {$ref: "#/components/responses/TooManyRequests"}
        "503": {$ref: "#/components/responses/ClusterUnavailableOrOverloaded"}
  /v1/clusters/{cluster}/nodes/{name}/readmit:
    post:
      operationId: readmitNode
      tags: [Nodes]
      summary: Let an evicted name in again
      description: Needs `create` on `nodes/readmit`.
      security:
      - admin: []
      x-kubernetes-access: {group: kubejoin.internal, verb: create, resource: nodes/readmit}
      parameters:
      - {$ref: "#/components/parameters/cluster"}
      - schema: {type: string, maxLength: 253, pattern: "^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$"}
        required: true
        name: name
        in: path
      requestBody:
        required: false
        content:
          application/json:
            example: {reason: disk wiped}
            schema: {$ref: "#/components/schemas/ReadmitNodeRequest"}
      responses:
        "200":
          description: What was done. Check `complete`.
          content:
            application/json:
              example: {dryRun: false, complete: true, nodes: [{name: w1, ready: false, joins: [{id: 5f0c1d7e9a3b48c2b6d4e8f0a1c3e5d7, grant: workers, source: 192.0.2.21}]}], failed: [], skipped: [], remaining: 0, notes: [], warnings: []}
              schema: {$ref: "#/components/schemas/NodeOutcome"}
        "400": {$ref: "#/components/responses/InvalidRequest"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "408": {$ref: "#/components/responses/RequestTimeout"}
        "409": {$ref: "#/components/responses/ConflictOrUnsupportedCluster"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "424": {$ref: "#/components/responses/ServiceMisconfigured"}
        "429": {$ref: "#/components/responses/TooManyRequests"}
        "503": {$ref: "#/components/responses/ClusterUnavailableOrOverloaded"}
  /v1/clusters/{cluster}/nodes/{name}/replace:
    post:
      operationId: replaceNode
      tags: [Nodes]
      summary: Let a re-imaged machine take its old name
      description: |-
        Deletes the Node, with its k3s or RKE2 node password, and frees its name and place.

        Needs `create` on `nodes/replace`, or `delete` on `joingrants/nodes` for the grant.
      security:
      - admin: []
      x-kubernetes-access: {group: kubejoin.internal, verb: create, resource: nodes/replace}
      parameters:
      - {$ref: "#/components/parameters/cluster"}
      - schema: {type: string, maxLength: 253, pattern: "^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$"}
        required: true
        name: name
        in: path
      requestBody:
        required: false
        content:
          application/json:
            example: {reason: re-imaged}
            schema: {$ref: "#/components/schemas/ReplaceNodeRequest"}
      responses:
        "200":
          description: What was done. Check `complete`.
          content:
            application/json:
              example: {dryRun: false, complete: true, nodes: [{name: w1, ready: false, joins: [{id: 5f0c1d7e9a3b48c2b6d4e8f0a1c3e5d7, grant: workers, source: 192.0.2.21}]}], failed: [], skipped: [], remaining: 0, notes: [], warnings: []}
              schema: {$ref: "#/components/schemas/NodeOutcome"}
        "400": {$ref: "#/components/responses/InvalidRequest"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "408": {$ref: "#/components/responses/RequestTimeout"}
        "409": {$ref: "#/components/responses/ConflictOrUnsupportedCluster"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "424": {$ref: "#/components/responses/ServiceMisconfigured"}
        "429": {$ref: "#/components/responses/TooManyRequests"}
        "503": {$ref: "#/components/responses/ClusterUnavailableOrOverloaded"}
  /v1/clusters/{cluster}/nodes/{name}/remove:
    post:
      operationId: removeNode
      tags: [Nodes]
      summary: Delete a Node, and free its name and place
      description: |-
        A kubelet that still has its certificate can register again. Evicting prevents that.

        Needs `create` on `nodes/remove`, or `delete` on `joingrants/nodes` for the grant.
      security:
      - admin: []
      x-kubernetes-access: {group: kubejoin.internal, verb: create, resource: nodes/remove}
      parameters:
      - {$ref: "#/components/parameters/cluster"}
      - schema: {type: string, maxLength: 253, pattern: "^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$"}
        required: true
        name: name
        in: path
      requestBody:
        required: false
        content:
          application/json:
            example: {reason: machine retired}
            schema: {$ref: "#/components/schemas/RemoveNodeRequest"}
      responses:
        "200":
          description: What was done. Check `complete`.
          content:
            application/json:
              example: {dryRun: false, complete: true, nodes: [{name: w1, ready: false, joins: [{id: 5f0c1d7e9a3b48c2b6d4e8f0a1c3e5d7, grant: workers, source: 192.0.2.21}]}], failed: [], skipped: [], remaining: 0, notes: [], warnings: []}
              schema: {$ref: "#/components/schemas/NodeOutcome"}
        "400": {$ref: "#/components/responses/InvalidRequest"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "408": {$ref: "#/components/responses/RequestTimeout"}
        "409": {$ref: "#/components/responses/ConflictOrUnsupportedCluster"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "424": {$ref: "#/components/responses/ServiceMisconfigured"}
        "429": {$ref: "#/components/responses/TooManyRequests"}
        "503": {$ref: "#/components/responses/ClusterUnavailableOrOverloaded"}
  /v1/clusters/{cluster}/nodes/{name}/adopt:
    post:
      operationId: adoptNode
      tags: [Nodes]
      summary: Give a joined node to a grant
      description: |-
        It may have joined by other means, or under another grant. It takes a place. The machine is not changed.

        Needs `create` on `nodes/adopt`, or `update` on `joingrants/nodes` for the grant.
      security:
      - admin: []
      x-kubernetes-access: {group: kubejoin.internal, verb: create, resource: nodes/adopt}
      parameters:
      - {$ref: "#/components/parameters/cluster"}
      - schema: {type: string, maxLength: 253, pattern: "^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$"}
        required: true
        name: name
        in: path
      requestBody:
        required: true
        content:
          application/json:
            example: {grant: workers}
            schema: {$ref: "#/components/schemas/AdoptNodeRequest"}
      responses:
        "200":
          description: What was done.
          content:
            application/json:
              example: {dryRun: false, name: w1, uid: 7d1e, grant: workers, addresses: [], deadNodes: false}
              schema: {$ref: "#/components/schemas/Adoption"}
        "400": {$ref: "#/components/responses/InvalidRequest"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/AdoptNode403"}
        "404": {$ref: "#/components/responses/NotFound"}
        "408": {$ref: "#/components/responses/RequestTimeout"}
        "409": {$ref: "#/components/responses/AdoptNode409"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "424": {$ref: "#/components/responses/ServiceMisconfigured"}
        "429": {$ref: "#/components/responses/TooManyRequests"}
        "503": {$ref: "#/components/responses/ClusterUnavailableOrOverloaded"}
  /v1/clusters/{cluster}/grants/{grant}/evict-nodes:
    post:
      operationId: evictGrantNodes
      tags: [Nodes]
      summary: Evict a grant's trusted machines
      description: |-
        Registered or not. The grant stays as it is. After a leak, use `revoke-and-evict`.

        Needs `create` on `nodes/evict`, or `delete` on `joingrants/nodes` for the grant.
      security:
      - admin: []
      x-kubernetes-access: {group: kubejoin.internal, verb: create, resource: nodes/evict}
      parameters:
      - {$ref: "#/components/parameters/cluster"}
      - schema: {type: string, maxLength: 63, pattern: "^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$"}
        required: true
        name: grant
        in: path
      requestBody:
        required: false
        content:
          application/json:
            example: {since: 2h, source: 203.0.113.0/24, dryRun: true}
            schema: {$ref: "#/components/schemas/EvictGrantNodesRequest"}
      responses:
        "200":
          description: What was done. Check `complete`.
          content:
            application/json:
              example: {dryRun: false, complete: true, nodes: [{name: w1, ready: false, joins: [{id: 5f0c1d7e9a3b48c2b6d4e8f0a1c3e5d7, grant: workers, source: 192.0.2.21}]}], failed: [], skipped: [], remaining: 0, notes: [], warnings: []}
              schema: {$ref: "#/components/schemas/NodeOutcome"}
        "400": {$ref: "#/components/responses/InvalidRequest"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "408": {$ref: "#/components/responses/RequestTimeout"}
        "409": {$ref: "#/components/responses/ConflictOrUnsupportedCluster"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "424": {$ref: "#/components/responses/ServiceMisconfigured"}
        "429": {$ref: "#/components/responses/TooManyRequests"}
        "503": {$ref: "#/components/responses/ClusterUnavailableOrOverloaded"}
  /v1/clusters/{cluster}/grants/{name}/revoke-and-evict:
    post:
      operationId: revokeAndEvict
      tags: [Nodes]
      summary: Revoke a grant, and evict its machines
      description: |-
        The filters narrow only the eviction. The caller must also have the right to evict its nodes.

        Needs `create` on `joingrants/revoke`.
      security:
      - admin: []
      x-kubernetes-access: {group: kubejoin.internal, verb: create, resource: joingrants/revoke}
      parameters: [{$ref: "#/components/parameters/cluster"}, {$ref: "#/components/parameters/name"}]
      requestBody:
        required: false
        content:
          application/json:
            example: {since: 2h, source: 203.0.113.0/24, dryRun: true}
            schema: {$ref: "#/components/schemas/RevokeAndEvictRequest"}
      responses:
        "200":
          description: What was done. Check `complete`.
          content:
            application/json:
              example: {complete: true, revocation: {complete: true, deleted: [abcdef], failed: [], remaining: 0, tokensValidUntil: "2030-01-01T09:05:11Z", stillTrusted: [], unpinned: 0}, eviction: {dryRun: false, complete: true, nodes: [{name: w1, ready: false, joins: [{id: 5f0c1d7e9a3b48c2b6d4e8f0a1c3e5d7, grant: workers, source: 192.0.2.21}]}], failed: [], skipped: [], remaining: 0, notes: [], warnings: []}}
              schema: {$ref: "#/components/schemas/Containment"}
        "400": {$ref: "#/components/responses/InvalidRequest"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "408": {$ref: "#/components/responses/RequestTimeout"}
        "409": {$ref: "#/components/responses/UnsupportedCluster"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "424": {$ref: "#/components/responses/ServiceMisconfigured"}
        "429": {$ref: "#/components/responses/TooManyRequests"}
        "503": {$ref: "#/components/responses/ClusterUnavailableOrOverloaded"}
  /v1/clusters/{cluster}/evictions:
    get:
      operationId: listEvictions
      tags: [Nodes]
      summary: List evicted names
      description: Needs `list` on `nodejoins`, or `list` on `joingrants/nodes` for the grant.
      security:
      - admin: []
      x-kubernetes-access: {group: kubejoin.internal, verb: list, resource: nodejoins}
      parameters: [{$ref: "#/components/parameters/cluster"}]
      responses:
        "200":
          description: All of them, in one page.
          content:
            application/json:
              example: {items: [{name: w1, evicted: {at: "2030-01-01T09:05:00Z", by: kubernetes-admin}}]}
              schema: {$ref: "#/components/schemas/EvictedNameList"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/UnsupportedCluster"}
        "424": {$ref: "#/components/responses/ServiceMisconfigured"}
        "429": {$ref: "#/components/responses/TooManyRequests"}
        "503": {$ref: "#/components/responses/ClusterUnavailableOrOverloaded"}
  /v1/clusters:
    get:
      operationId: listClusters
      tags: [Clusters]
      summary: List the service's clusters
      description: Needs `list` on `nodejoins`, or `list` on `joingrants/nodes` for the grant.
      security:
      - admin: []
      x-kubernetes-access: {group: kubejoin.internal, verb: list, resource: nodejoins}
      parameters:
      - schema: {type: string, maxLength: 253, example: default}
        required: false
        description: The cluster that checks your token, if not the default.
        name: via
        in: query
      responses:
        "200":
          description: All of them, in one page. The first is also called `default`.
          content:
            application/json:
              example: {items: [{name: prod}]}
              schema: {$ref: "#/components/schemas/ClusterNameList"}
        "400": {$ref: "#/components/responses/InvalidRequest"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/UnsupportedCluster"}
        "424": {$ref: "#/components/responses/ServiceMisconfigured"}
        "429": {$ref: "#/components/responses/TooManyRequests"}
        "431": {$ref: "#/components/responses/UrlTooLong"}
        "503": {$ref: "#/components/responses/ClusterUnavailableOrOverloaded"}
  /v1/clusters/{cluster}:
    get:
      operationId: getCluster
      tags: [Clusters]
      summary: Read a cluster, and whether it is frozen
      description: Needs `list` on `nodejoins`, or `list` on `joingrants/nodes` for the grant.
      security:
      - admin: []
      x-kubernetes-access: {group: kubejoin.internal, verb: list, resource: nodejoins}
      parameters: [{$ref: "#/components/parameters/cluster"}]
      responses:
        "200":
          description: The cluster.
          content:
            application/json:
              example: {name: prod, kubernetesVersion: v1.34.3}
              schema: {$ref: "#/components/schemas/Cluster"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/UnsupportedCluster"}
        "424": {$ref: "#/components/responses/ServiceMisconfigured"}
        "429": {$ref: "#/components/responses/TooManyRequests"}
        "503": {$ref: "#/components/responses/ClusterUnavailableOrOverloaded"}
  /v1/clusters/{cluster}/whoami:
    get:
      operationId: whoAmI
      tags: [Clusters]
      summary: Find out who you are and what you may do
      description: It needs a valid token, and no right.
      security:
      - admin: []
      parameters: [{$ref: "#/components/parameters/cluster"}]
      responses:
        "200":
          description: The caller.
          content:
            application/json:
              example: {username: oidc:ada@example.com, groups: [oidc:platform], operations: [listTokens], grants: [{name: workers, operations: [listJoins, approveJoin]}]}
              schema: {$ref: "#/components/schemas/Caller"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/UnsupportedCluster"}
        "424": {$ref: "#/components/responses/ServiceMisconfigured"}
        "429": {$ref: "#/components/responses/TooManyRequests"}
        "503": {$ref: "#/components/responses/ClusterUnavailableOrOverloaded"}
  /v1/clusters/{cluster}/revocation-plan:
    get:
      operationId: planRevocation
      tags: [Clusters]
      summary: See what a revocation or a freeze would do
      description: |-
        Name a grant or a token, or neither for a freeze. It changes nothing.

        Needs `list` on `nodejoins`, or `list` on `joingrants/nodes` for the grant.
      security:
      - admin: []
      x-kubernetes-access: {group: kubejoin.internal, verb: list, resource: nodejoins}
      parameters:
      - {$ref: "#/components/parameters/cluster"}
      - schema: {type: string, maxLength: 63, pattern: "^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$"}
        required: false
        name: grant
        in: query
      - schema: {type: string, pattern: "^[a-z0-9]{6}$"}
        required: false
        name: token
        in: query
      - schema: {type: string, enum: ["true", "false"]}
        required: false
        description: As for revoking a token.
        name: any
        in: query
      responses:
        "200":
          description: The plan.
          content:
            application/json:
              example: {tokens: [{id: abcdef, nodeName: w2}], stillTrusted: [w1], unpinned: 0}
              schema: {$ref: "#/components/schemas/RevocationPlan"}
        "400": {$ref: "#/components/responses/InvalidRequest"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/UnsupportedCluster"}
        "424": {$ref: "#/components/responses/ServiceMisconfigured"}
        "429": {$ref: "#/components/responses/TooManyRequests"}
        "431": {$ref: "#/components/responses/UrlTooLong"}
        "503": {$ref: "#/components/responses/ClusterUnavailableOrOverloaded"}
  /v1/clusters/{cluster}/inspect:
    post:
      operationId: inspect
      tags: [Operations]
      summary: Find out what leaked user-data is worth
      description: |-
        It spends nothing, and its answer holds no secret.

        Needs `create` on `joingrants/inspect`.
      security:
      - admin: []
      x-kubernetes-access: {group: kubejoin.internal, verb: create, resource: joingrants/inspect}
      parameters: [{$ref: "#/components/parameters/cluster"}]
      requestBody:
        required: true
        content:
          application/json:
            example: {content: "#cloud-config ..."}
            schema: {$ref: "#/components/schemas/InspectRequest"}
      responses:
        "200":
          description: The passes and tokens that were found.
          content:
            application/json:
              example: {passes: [], unreadable: 0, tokens: [{id: abcdef, standing: live}]}
              schema: {$ref: "#/components/schemas/Inspection"}
        "400": {$ref: "#/components/responses/InvalidRequest"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "408": {$ref: "#/components/responses/RequestTimeout"}
        "409": {$ref: "#/components/responses/UnsupportedCluster"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "424": {$ref: "#/components/responses/ServiceMisconfigured"}
        "429": {$ref: "#/components/responses/TooManyRequests"}
        "503": {$ref: "#/components/responses/ClusterUnavailableOrOverloaded"}
  /v1/clusters/{cluster}/freeze:
    post:
      operationId: freeze
      tags: [Operations]
      summary: Stop all joins
      description: |-
        Deletes every token that kubejoin made, classic ones too. Nothing is minted or approved until a thaw.

        Needs `create` on `clusters/freeze`.
      security:
      - admin: []
      x-kubernetes-access: {group: kubejoin.internal, verb: create, resource: clusters/freeze}
      parameters: [{$ref: "#/components/parameters/cluster"}]
      requestBody:
        required: false
        content:
          application/json:
            example: {reason: looking into a leak}
            schema: {$ref: "#/components/schemas/FreezeRequest"}
      responses:
        "200":
          description: What was done. Check `complete`.
          content:
            application/json:
              example: {complete: true, deleted: [abcdef], failed: [], remaining: 0, tokensValidUntil: "2030-01-01T09:05:11Z", stillTrusted: [{nodeName: w1, join: 5f0c1d7e9a3b48c2b6d4e8f0a1c3e5d7, registered: true}], unpinned: 0, frozen: {at: "2030-01-01T09:05:00Z", by: kubernetes-admin, reason: looking into a leak}, notStopped: {items: [], complete: true, warnings: []}}
              schema: {$ref: "#/components/schemas/Freeze"}
        "400": {$ref: "#/components/responses/InvalidRequest"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "408": {$ref: "#/components/responses/RequestTimeout"}
        "409": {$ref: "#/components/responses/UnsupportedCluster"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "424": {$ref: "#/components/responses/ServiceMisconfigured"}
        "429": {$ref: "#/components/responses/TooManyRequests"}
        "503": {$ref: "#/components/responses/ClusterUnavailableOrOverloaded"}
  /v1/clusters/{cluster}/thaw:
    post:
      operationId: thaw
      tags: [Operations]
      summary: Resume joins
      description: Needs `create` on `clusters/thaw`.
      security:
      - admin: []
      x-kubernetes-access: {group: kubejoin.internal, verb: create, resource: clusters/thaw}
      parameters: [{$ref: "#/components/parameters/cluster"}]
      requestBody:
        required: false
        content:
          application/json:
            example: {reason: leak dealt with}
            schema: {$ref: "#/components/schemas/ThawRequest"}
      responses:
        "200":
          description: Joins are allowed.
          content:
            application/json:
              example: {wasFrozen: {at: "2030-01-01T09:05:00Z", by: kubernetes-admin, reason: looking into a leak}}
              schema: {$ref: "#/components/schemas/Thaw"}
        "400": {$ref: "#/components/responses/InvalidRequest"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "408": {$ref: "#/components/responses/RequestTimeout"}
        "409": {$ref: "#/components/responses/UnsupportedCluster"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "424": {$ref: "#/components/responses/ServiceMisconfigured"}
        "429": {$ref: "#/components/responses/TooManyRequests"}
        "503": {$ref: "#/components/responses/ClusterUnavailableOrOverloaded"}
  /v1/clusters/{cluster}/keys/rotate:
    post:
      operationId: rotateKeys
      tags: [Operations]
      summary: Make a new signing key
      description: |-
        User-data goes on working, unless `retireNow` is set. Earlier keys that no pass needs are dropped.

        Needs `create` on `keys/rotate`.
      security:
      - admin: []
      x-kubernetes-access: {group: kubejoin.internal, verb: create, resource: keys/rotate}
      parameters: [{$ref: "#/components/parameters/cluster"}]
      requestBody:
        required: false
        content:
          application/json:
            example: {reason: yearly rotation}
            schema: {$ref: "#/components/schemas/RotateKeysRequest"}
      responses:
        "200":
          description: The keys, and the grants that they affect.
          content:
            application/json:
              example: {keyId: 6be0a4d1c97f2358, kept: [27d0b6e1f49a53c8], retired: [], onOldKeys: [workers], renderAgain: []}
              schema: {$ref: "#/components/schemas/KeyRotation"}
        "400": {$ref: "#/components/responses/InvalidRequest"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "408": {$ref: "#/components/responses/RequestTimeout"}
        "409": {$ref: "#/components/responses/UnsupportedCluster"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "424": {$ref: "#/components/responses/ServiceMisconfigured"}
        "429": {$ref: "#/components/responses/TooManyRequests"}
        "503": {$ref: "#/components/responses/ClusterUnavailableOrOverloaded"}
  /v1/clusters/{cluster}/diagnosis:
    get:
      operationId: getDiagnosis
      tags: [Operations]
      summary: Check everything that a join depends on
      description: |-
        It mints one token that nobody sees, and deletes it again.

        Needs `get` on `diagnoses`.
      security:
      - admin: []
      x-kubernetes-access: {group: kubejoin.internal, verb: get, resource: diagnoses}
      parameters:
      - {$ref: "#/components/parameters/cluster"}
      - schema: {type: string, enum: [joining, access, surroundings, fleet]}
        required: false
        description: Only this part, where a request may not make the calls for all.
        name: part
        in: query
      responses:
        "200":
          description: The findings. Check `healthy`.
          content:
            application/json:
              example: {healthy: true, findings: [{check: pinning, status: ok, detail: A join's token gets a certificate for its own name only.}]}
              schema: {$ref: "#/components/schemas/Diagnosis"}
        "400": {$ref: "#/components/responses/InvalidRequest"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/UnsupportedCluster"}
        "424": {$ref: "#/components/responses/ServiceMisconfigured"}
        "429": {$ref: "#/components/responses/TooManyRequests"}
        "431": {$ref: "#/components/responses/UrlTooLong"}
        "503": {$ref: "#/components/responses/ClusterUnavailableOrOverloaded"}
  /v1/clusters/{cluster}/sweep:
    post:
      operationId: sweep
      tags: [Service]
      summary: Clean up now
      description: |-
        Finishes or expires abandoned joins, deletes expired tokens, frees names and places, and drops old records.

        Needs `create` on `nodejoins/sweep`.
      security:
      - admin: []
      x-kubernetes-access: {group: kubejoin.internal, verb: create, resource: nodejoins/sweep}
      parameters: [{$ref: "#/components/parameters/cluster"}]
      responses:
        "200":
          description: What was done.
          content:
            application/json:
              example: {complete: true, joinsSettled: 1, tokensDeleted: 0, claimsFreed: 0, nodesRemoved: 0, nodesHeld: 0, csrsDenied: 0, servingCsrsDecided: 0, recordsDropped: 3, errors: []}
              schema: {$ref: "#/components/schemas/SweepReport"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/UnsupportedCluster"}
        "424": {$ref: "#/components/responses/ServiceMisconfigured"}
        "429": {$ref: "#/components/responses/TooManyRequests"}
        "503": {$ref: "#/components/responses/ClusterUnavailableOrOverloaded"}
  /v1/clusters/{cluster}/webhook/test:
    post:
      operationId: testWebhook
      tags: [Operations]
      summary: Send the webhook a test message
      description: Needs `create` on `nodejoins/sweep`.
      security:
      - admin: []
      x-kubernetes-access: {group: kubejoin.internal, verb: create, resource: nodejoins/sweep}
      parameters: [{$ref: "#/components/parameters/cluster"}]
      responses:
        "200":
          description: Check `delivered`.
          content:
            application/json:
              example: {delivered: true, detail: The webhook took the message.}
              schema: {$ref: "#/components/schemas/WebhookTest"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/UnsupportedCluster"}
        "424": {$ref: "#/components/responses/ServiceMisconfigured"}
        "429": {$ref: "#/components/responses/TooManyRequests"}
        "503": {$ref: "#/components/responses/ClusterUnavailableOrOverloaded"}
  /console:
    get:
      operationId: getConsole
      tags: [Console]
      summary: Open the web console
      security: []
      responses:
        "200":
          description: The page. It holds no data of any cluster.
          content: {text/html: {schema: {type: string}}}
        "404": {$ref: "#/components/responses/NotFound"}
        "424": {$ref: "#/components/responses/ServiceMisconfigured"}
        "503": {$ref: "#/components/responses/ClusterUnavailableOrOverloaded"}
  /console/sign-in:
    get:
      operationId: getSignIn
      tags: [Console]
      summary: Find out where people sign in
      security: []
      parameters:
      - schema: {type: string, maxLength: 253, default: default, example: default}
        required: false
        description: A context in the service's kubeconfig.
        name: cluster
        in: query
      responses:
        "200":
          description: The admins' issuer.
          content:
            application/json:
              example: {}
              schema: {$ref: "#/components/schemas/SignIn"}
        "400": {$ref: "#/components/responses/InvalidRequest"}
        "404": {$ref: "#/components/responses/NotFound"}
        "424": {$ref: "#/components/responses/ServiceMisconfigured"}
        "431": {$ref: "#/components/responses/UrlTooLong"}
        "503": {$ref: "#/components/responses/ClusterUnavailableOrIssuerUnavailableOrOverloaded"}
    post:
      operationId: finishSignIn
      tags: [Console]
      summary: Trade an authorization code for an ID token
      description: The service asks the issuer, so that the page calls no other origin. It keeps nothing.
      security: []
      requestBody:
        required: true
        content:
          application/json:
            example: {code: c0de, codeVerifier: vvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvv, redirectUri: https://join.example.com/console}
            schema: {$ref: "#/components/schemas/FinishSignInRequest"}
      responses:
        "200":
          description: The tokens.
          content:
            application/json:
              example: {idToken: eyJ..., bearer: eyJ...}
              schema: {$ref: "#/components/schemas/FinishSignInAnswer"}
        "400": {$ref: "#/components/responses/InvalidRequest"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "404": {$ref: "#/components/responses/NotFound"}
        "408": {$ref: "#/components/responses/RequestTimeout"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "424": {$ref: "#/components/responses/ServiceMisconfigured"}
        "429": {$ref: "#/components/responses/TooManyRequests"}
        "503": {$ref: "#/components/responses/ClusterUnavailableOrIssuerUnavailableOrOverloaded"}
  /healthz:
    get:
      operationId: getHealth
      tags: [Service]
      summary: Check that the process answers
      security: []
      responses:
        "200":
          description: It does.
          content:
            application/json:
              example: {status: ok}
              schema: {$ref: "#/components/schemas/Health"}
        "503": {$ref: "#/components/responses/Overloaded"}
  /readyz:
    get:
      operationId: getReadiness
      tags: [Service]
      summary: Check that a cluster can be served
      security: []
      parameters:
      - schema: {type: string, pattern: "^[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}$"}
        required: false
        description: Counts only the cluster whose token is bound to the Secret or pod with this uid. `kubejoin deploy` sends it.
        name: credential
        in: query
      responses:
        "200":
          description: kubejoin is installed in at least one of its clusters, and within the last 30 seconds read its settings and keys, and found its admission policies in force.
          content:
            application/json:
              example: {status: ok}
              schema: {$ref: "#/components/schemas/Health"}
        "400": {$ref: "#/components/responses/InvalidRequest"}
        "409": {$ref: "#/components/responses/Conflict"}
        "424": {$ref: "#/components/responses/ServiceMisconfigured"}
        "431": {$ref: "#/components/responses/UrlTooLong"}
        "503": {$ref: "#/components/responses/ClusterUnavailableOrOverloaded"}
  /openapi.yaml:
    get:
      operationId: getOpenApi
      tags: [Service]
      summary: Get this document
      security: []
      responses:
        "200":
          description: OpenAPI 3.1.
          content: {application/yaml: {schema: {type: object}}}
        "503": {$ref: "#/components/responses/Overloaded"}
  /docs:
    get:
      operationId: getDocs
      tags: [Service]
      summary: Read this document as a page
      security: []
      responses:
        "200":
          description: A page with no scripts.
          content: {text/html: {schema: {type: string}}}
        "503": {$ref: "#/components/responses/Overloaded"}
webhooks: {}
