{{/* Written by "npm run generate". Do not edit. */}}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: joingrants.kubejoin.internal
  labels:
    kubejoin.internal/installed: "true"
  annotations:
    helm.sh/resource-policy: keep
spec:
  group: kubejoin.internal
  scope: Namespaced
  names:
    kind: JoinGrant
    singular: joingrant
    plural: joingrants
    categories:
      - kubejoin
  versions:
    - name: v1alpha1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          required:
            - spec
          properties:
            spec:
              type: object
              required:
                - expiresAt
              description: Who may join and how their nodes are set up. Whoever holds the pass can read all of it, and whoever can write it is root on its future machines, and on its nodes once they are updated.
              properties:
                expiresAt:
                  description: When the grant and its passes stop working. It can be moved without changing user-data. With a proof or manual approval it may be never.
                  type: string
                  anyOf:
                    - format: date-time
                    - enum:
                        - never
                description:
                  type: string
                  maxLength: 1024
                role:
                  description: With control-plane, each machine is given the cluster's keys. It cannot be changed later.
                  type: string
                  enum:
                    - worker
                    - control-plane
                maxNodes:
                  description: How many machines may hold a place at once.
                  type: integer
                  minimum: 1
                  maximum: 100000
                singleUse:
                  description: The first machine spends the grant for good.
                  type: boolean
                nodeName:
                  description: The one name that a machine joins under, whatever its host's name.
                  type: string
                  maxLength: 63
                  pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                nodeNamePattern:
                  description: The names that machines may take. * stands for any characters and ? for one.
                  type: string
                  maxLength: 128
                  pattern: ^[-a-z0-9.*?]+$
                tokenTtl:
                  description: How long each token lives.
                  type: string
                  pattern: ^(\d{1,6}[smhd]){1,4}$|^0$
                requirePinned:
                  description: Refuse to mint a token that could join under another name.
                  type: boolean
                allowedSources:
                  description: The CIDR ranges that machines may call from.
                  minItems: 1
                  maxItems: 64
                  type: array
                  items:
                    type: string
                    maxLength: 64
                approval:
                  description: With manual, each machine waits for an admin. With unlisted, only those that the inventory lacks do.
                  type: string
                  enum:
                    - automatic
                    - manual
                    - unlisted
                inventory:
                  description: Admit only the machines that are listed for this grant, as JoinMachines.
                  type: boolean
                proof:
                  type: object
                  description: What a machine's platform must vouch for. With it, the pass alone joins nothing.
                  properties:
                    tpm:
                      type: object
                      description: A TPM 2.0 whose endorsement key is in the grant's inventory, is certified by a CA, or is accepted by an admin.
                      properties:
                        certificateAuthorities:
                          description: CAs, in PEM, that issue endorsement certificates. Any TPM that one of them has certified may join.
                          minItems: 1
                          maxItems: 64
                          type: array
                          items:
                            type: string
                            maxLength: 65536
                        tcti:
                          description: How tpm2-tools reach the TPM. By default, device:/dev/tpmrm0.
                          type: string
                          pattern: ^(device|swtpm|mssim|tabrmd):[\w/.,=:-]{0,128}$
                    awsRole:
                      type: object
                      required:
                        - roles
                      description: A request that an EC2 instance has signed with its role's credentials.
                      properties:
                        roles:
                          minItems: 1
                          maxItems: 64
                          type: array
                          description: Roles that only EC2 can assume, by ARN or by name. A name may have * and ?.
                          items:
                            type: string
                            maxLength: 600
                            pattern: ^(?:arn:(aws[a-z-]*):iam::(\d{12}):role\/(?:[!-~]*\/)?)?([\w+=,.@*?-]{1,64})$
                        accounts:
                          description: Account ids. Required if a role is given by name.
                          minItems: 1
                          maxItems: 64
                          type: array
                          items:
                            type: string
                            pattern: ^\d{12}$
                        stsUrl:
                          description: STS, where it is not at the region's usual address.
                          type: string
                          maxLength: 1024
                        metadataUrl:
                          description: The machine's metadata service, where it is not at the platform's usual address.
                          type: string
                          maxLength: 1024
                          pattern: ^https?:\/\/[\w.~:/@%+=,!*[\]-]+$
                    azureAttested:
                      type: object
                      required:
                        - subscriptions
                      description: An Azure virtual machine's attested document.
                      properties:
                        subscriptions:
                          minItems: 1
                          maxItems: 64
                          type: array
                          description: Subscription ids. Azure signs every customer's documents.
                          items:
                            type: string
                            pattern: ^[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}$
                        certificateAuthorities:
                          description: CAs, in PEM, to trust in place of Azure's usual roots. With the issuing CAs here, the service fetches nothing.
                          minItems: 1
                          maxItems: 64
                          type: array
                          items:
                            type: string
                            maxLength: 65536
                        metadataUrl:
                          description: The machine's metadata service, where it is not at the platform's usual address.
                          type: string
                          maxLength: 1024
                          pattern: ^https?:\/\/[\w.~:/@%+=,!*[\]-]+$
                    oidc:
                      type: object
                      required:
                        - issuer
                        - claims
                      description: A JWT from any OIDC issuer.
                      properties:
                        issuer:
                          type: string
                          description: The token's iss claim, exactly.
                          pattern: ^[!-~]{1,512}$
                        jwksUrl:
                          description: Where the service fetches the issuer's keys.
                          type: string
                          maxLength: 1024
                        jwks:
                          description: The issuer's public keys, as the text of a JSON Web Key Set.
                          type: string
                          maxLength: 32768
                        audience:
                          description: What the token must be for. By default, kubejoin:CLUSTER_ID.
                          type: string
                          pattern: ^[!-~]{1,512}$
                        claims:
                          type: object
                          description: For each claim, the values that it may have. * stands for any characters and ? for one.
                          additionalProperties:
                            minItems: 1
                            maxItems: 64
                            type: array
                            items:
                              type: string
                              minLength: 1
                              maxLength: 512
                        machineClaim:
                          description: The claim that tells one machine from another. By default, sub.
                          type: string
                          pattern: ^[!-<>-~]{1,256}$
                        nodeNameClaim:
                          description: The claim that holds the node name.
                          type: string
                          pattern: ^[!-<>-~]{1,256}$
                        providerIdClaim:
                          description: The claim that holds the provider id.
                          type: string
                          pattern: ^[!-<>-~]{1,256}$
                        tokenFile:
                          description: The file on the machine that holds the token.
                          type: string
                          maxLength: 1024
                        tokenCommand:
                          description: A shell command that prints the token. KUBEJOIN_AUDIENCE holds the audience.
                          type: string
                          minLength: 1
                          maxLength: 16384
                    gcp:
                      type: object
                      required:
                        - projects
                      description: A Compute Engine instance's identity token.
                      properties:
                        projects:
                          minItems: 1
                          maxItems: 64
                          type: array
                          description: Project ids. Google's issuer vouches for every customer's instances.
                          items:
                            type: string
                            pattern: ^[a-z][-a-z0-9.:]{3,99}$
                        zones:
                          description: Zones, with * and ?.
                          minItems: 1
                          maxItems: 64
                          type: array
                          items:
                            type: string
                            pattern: ^[!-~]{1,512}$
                        serviceAccounts:
                          description: Their addresses, with * and ?.
                          minItems: 1
                          maxItems: 64
                          type: array
                          items:
                            type: string
                            pattern: ^[!-~]{1,512}$
                        audience:
                          description: What the token must be for. By default, kubejoin:CLUSTER_ID.
                          type: string
                          pattern: ^[!-~]{1,512}$
                        jwksUrl:
                          description: Where the service fetches the issuer's keys.
                          type: string
                          maxLength: 1024
                        jwks:
                          description: The issuer's public keys, as the text of a JSON Web Key Set.
                          type: string
                          maxLength: 32768
                        metadataUrl:
                          description: The machine's metadata service, where it is not at the platform's usual address.
                          type: string
                          maxLength: 1024
                          pattern: ^https?:\/\/[\w.~:/@%+=,!*[\]-]+$
                    aws:
                      type: object
                      required:
                        - accounts
                        - regions
                      description: An EC2 instance's signed identity document.
                      properties:
                        accounts:
                          minItems: 1
                          maxItems: 64
                          type: array
                          description: Account ids. AWS signs every customer's documents.
                          items:
                            type: string
                            pattern: ^\d{12}$
                        regions:
                          type: object
                          description: The regions that may join, each with the RSA certificate that AWS publishes for it.
                          additionalProperties:
                            type: string
                            maxLength: 4096
                        images:
                          description: AMI ids.
                          minItems: 1
                          maxItems: 64
                          type: array
                          items:
                            type: string
                            pattern: ^ami-[0-9a-f]{8,17}$
                        privateRanges:
                          description: CIDR ranges for the instance's private address.
                          minItems: 1
                          maxItems: 64
                          type: array
                          items:
                            type: string
                            maxLength: 64
                        maxAge:
                          description: How long after its launch an instance may ask for a token.
                          type: string
                          pattern: ^(\d{1,6}[smhd]){1,4}$|^0$
                        nodeName:
                          description: Name the Node after the instance id, or its private DNS name.
                          type: string
                          enum:
                            - instance-id
                            - private-dns
                        metadataUrl:
                          description: The machine's metadata service, where it is not at the platform's usual address.
                          type: string
                          maxLength: 1024
                          pattern: ^https?:\/\/[\w.~:/@%+=,!*[\]-]+$
                    azure:
                      description: Refused. Use azureAttested.
                      x-kubernetes-preserve-unknown-fields: true
                vendordata:
                  type: object
                  required:
                    - keystoneUrl
                    - novaUserId
                    - projects
                  description: Lets OpenStack's Nova fetch a pass for each instance, as dynamic vendordata.
                  properties:
                    keystoneUrl:
                      type: string
                      maxLength: 1024
                      description: Such as https://keystone.example.com:5000/v3.
                    novaUserId:
                      type: string
                      description: The id, not the name, of the user in Nova's [vendordata_dynamic_auth].
                      pattern: ^[\w-]{1,64}$
                    projects:
                      minItems: 1
                      maxItems: 64
                      type: array
                      description: The ids of the projects whose instances get a pass.
                      items:
                        type: string
                        pattern: ^[\w-]{1,64}$
                    metadata:
                      description: Only instances with these properties get one. Tenants set them, so they select and do not prove.
                      type: object
                      additionalProperties:
                        type: string
                        maxLength: 255
                deadNodes:
                  description: What becomes of this grant's own dead Nodes. By default, nothing.
                  type: object
                  required:
                    - after
                    - action
                  properties:
                    after:
                      type: string
                      description: How long a Node must have been not ready.
                      pattern: ^(\d{1,6}[smhd]){1,4}$|^0$
                    action:
                      type: string
                      enum:
                        - replace
                        - remove
                      description: "replace: a namesake takes over. remove: the sweep also deletes it."
                labels:
                  description: Labels for each Node. They are set-up, not a boundary.
                  type: object
                  additionalProperties:
                    type: string
                    maxLength: 63
                labelsFrom:
                  description: Labels in whose values each {KEY} is replaced by the output of `cloud-init query KEY`.
                  type: object
                  additionalProperties:
                    type: string
                    maxLength: 256
                    pattern: ^([\w:/.@=+-]|\{\w[\w.-]*\})+$
                annotations:
                  description: Annotations that the service puts on each Node when it has registered.
                  type: object
                  additionalProperties:
                    type: string
                    maxLength: 4096
                taints:
                  description: Taints that each Node registers with.
                  maxItems: 32
                  type: array
                  items:
                    type: object
                    required:
                      - key
                      - effect
                    properties:
                      key:
                        type: string
                        maxLength: 317
                      value:
                        type: string
                        maxLength: 63
                      effect:
                        type: string
                        enum:
                          - NoSchedule
                          - PreferNoSchedule
                          - NoExecute
                servingCertificates:
                  description: Have kubelets ask for serving certificates, and approve those.
                  type: boolean
                servingRanges:
                  description: More addresses that a serving certificate may have.
                  maxItems: 64
                  type: array
                  items:
                    type: string
                    maxLength: 64
                servingNames:
                  description: More DNS names that a serving certificate may have, with * and ?.
                  maxItems: 64
                  type: array
                  items:
                    type: string
                    pattern: ^[-a-z0-9.*?]{1,253}$
                nodeSoftware:
                  description: What the machine runs. By default, the distribution's own.
                  type: string
                  maxLength: 32
                waitFor:
                  description: How long a machine retries passing faults, a full grant, a taken name or a freeze.
                  type: string
                  pattern: ^(\d{1,6}[smhd]){1,4}$|^0$
                skipPrepare:
                  description: "For baked images: install nothing, and leave swap, the kernel and the runtime's settings alone."
                  type: boolean
                nodeNameFrom:
                  description: The short host name (the default), the FQDN, or the short name with a suffix stable for each machine.
                  type: string
                  enum:
                    - short
                    - fqdn
                    - suffixed
                nodeIP:
                  type: object
                  description: How the node chooses its address. By default, the one that it reaches the API server from.
                  properties:
                    interface:
                      description: Take the address from this interface.
                      type: string
                      pattern: ^\w[\w.-]{0,14}$
                    cidrs:
                      description: Take an address in one of these ranges.
                      minItems: 1
                      maxItems: 16
                      type: array
                      items:
                        type: string
                        maxLength: 64
                    families:
                      description: One address of each, in this order. By default, the families of the cluster's Services.
                      minItems: 1
                      maxItems: 2
                      type: array
                      items:
                        type: string
                        enum:
                          - IPv4
                          - IPv6
                nodeExternalIP:
                  type: object
                  description: Where the Node's external address comes from, on k3s and RKE2.
                  properties:
                    interface:
                      description: Take the address from this interface.
                      type: string
                      pattern: ^\w[\w.-]{0,14}$
                    template:
                      description: An address, or a {KEY} of cloud-init's instance data.
                      type: string
                      maxLength: 256
                      pattern: ^([\w:/.@=+-]|\{\w[\w.-]*\})+$
                    command:
                      description: A shell command that prints the address, or one of each family.
                      type: string
                      minLength: 1
                      maxLength: 16384
                providerId:
                  type: object
                  description: Where the provider id comes from. One that a platform proof gives wins.
                  properties:
                    preset:
                      description: A cloud's usual form, filled from cloud-init's instance data.
                      type: string
                      enum:
                        - aws
                        - digitalocean
                        - hetzner
                        - openstack
                    template:
                      description: An id in which each {KEY} is replaced by the output of `cloud-init query KEY`.
                      type: string
                      maxLength: 256
                      pattern: ^([\w:/.@=+-]|\{\w[\w.-]*\})+$
                    command:
                      description: A shell command that prints the id.
                      type: string
                      minLength: 1
                      maxLength: 16384
                externalCloudProvider:
                  description: Leave the Node for a cloud controller to initialise.
                  type: boolean
                kubeletArgs:
                  type: object
                  description: More kubelet flags, by name without "--".
                  additionalProperties:
                    type: string
                    maxLength: 1024
                    pattern: ^[\w!#%&()*+,./:;<=>?@^|~[\]{}-]*$
                kubeletConfig:
                  type: object
                  description: Settings of a KubeletConfiguration, such as shutdownGracePeriod. They are laid over the cluster's.
                  additionalProperties:
                    x-kubernetes-preserve-unknown-fields: true
                keepSwap:
                  description: Leave swap on, and tell the kubelet to accept it.
                  type: boolean
                runtime:
                  description: "The container runtime for kubeadm and plain kubelet: containerd by default, or CRI-O if the image has only that. existing is left as it is."
                  type: string
                  enum:
                    - containerd
                    - crio
                    - existing
                criSocket:
                  description: The path of the runtime's socket, where it is not the usual one.
                  type: string
                  maxLength: 107
                  pattern: ^(\/[\w.@+-]+)+$
                clusterDomain:
                  description: The cluster's DNS domain, where the cluster does not say. By default, cluster.local.
                  type: string
                  maxLength: 253
                  pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                proxy:
                  type: object
                  required:
                    - url
                  description: An HTTP proxy for the first fetch, packages and the container runtime. Changing it changes user-data.
                  properties:
                    url:
                      type: string
                      maxLength: 1024
                      description: Such as http://user:password@proxy.example.com:3128.
                      pattern: ^https?:\/\/[\w.~:/@%+=,!*[\]-]+$
                    noProxy:
                      description: What to reach directly, besides the cluster's and the machine's own addresses.
                      maxItems: 64
                      type: array
                      items:
                        type: string
                        pattern: ^[\w.:/*-]{1,253}$
                    passwordFrom:
                      description: The password of the user in url. Machines then reach the service itself without the proxy.
                      type: object
                      required:
                        - secretKeyRef
                      properties:
                        secretKeyRef:
                          type: object
                          required:
                            - name
                            - key
                          properties:
                            name:
                              type: string
                              maxLength: 253
                              description: A Secret in namespace kubejoin-secrets.
                              pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                            key:
                              type: string
                              pattern: ^[\w.-]{1,253}$
                caCertificates:
                  description: Certificates, in PEM, to add to the machine's trust store.
                  maxItems: 16
                  type: array
                  items:
                    type: string
                    maxLength: 32768
                registryMirrors:
                  description: For each image registry, the URLs of its mirrors, in the order to try them.
                  type: object
                  additionalProperties:
                    minItems: 1
                    maxItems: 8
                    type: array
                    items:
                      type: string
                      maxLength: 1024
                      pattern: ^https?:\/\/[\w.~:/@%+=,!*[\]-]+$
                registries:
                  description: Credentials for image registries and their mirrors.
                  maxItems: 16
                  type: array
                  items:
                    type: object
                    required:
                      - host
                      - username
                      - passwordFrom
                    properties:
                      host:
                        type: string
                        description: A registry or a mirror, with its port if it has one.
                        pattern: ^[a-z0-9][a-z0-9.-]{0,252}(:\d{1,5})?$
                      username:
                        type: string
                        pattern: ^[!-9;-~]{1,256}$
                      passwordFrom:
                        type: object
                        required:
                          - secretKeyRef
                        description: Its password or access token.
                        properties:
                          secretKeyRef:
                            type: object
                            required:
                              - name
                              - key
                            properties:
                              name:
                                type: string
                                maxLength: 253
                                description: A Secret in namespace kubejoin-secrets.
                                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                              key:
                                type: string
                                pattern: ^[\w.-]{1,253}$
                repositories:
                  description: Mirrors of the package repositories that the script adds. Signatures are always checked.
                  type: object
                  properties:
                    kubernetes:
                      description: For kubeadm and the kubelet. It holds v1.NN/deb/ and v1.NN/rpm/.
                      type: object
                      required:
                        - url
                      properties:
                        url:
                          type: string
                          maxLength: 1024
                          description: The base URL of the mirror.
                          pattern: ^https?:\/\/[\w.~:/@%+=,!*[\]-]+$
                        key:
                          description: The key that signs it, ASCII-armoured. By default it is downloaded from the mirror.
                          type: string
                          maxLength: 32768
                          pattern: -----BEGIN PGP PUBLIC KEY BLOCK-----
                    crio:
                      description: For CRI-O. It holds v1.NN/deb/ and v1.NN/rpm/.
                      type: object
                      required:
                        - url
                      properties:
                        url:
                          type: string
                          maxLength: 1024
                          description: The base URL of the mirror.
                          pattern: ^https?:\/\/[\w.~:/@%+=,!*[\]-]+$
                        key:
                          description: The key that signs it, ASCII-armoured. By default it is downloaded from the mirror.
                          type: string
                          maxLength: 32768
                          pattern: -----BEGIN PGP PUBLIC KEY BLOCK-----
                    docker:
                      description: For containerd where the system has none that suits the cluster. It holds centos/, debian/ or ubuntu/.
                      type: object
                      required:
                        - url
                      properties:
                        url:
                          type: string
                          maxLength: 1024
                          description: The base URL of the mirror.
                          pattern: ^https?:\/\/[\w.~:/@%+=,!*[\]-]+$
                        key:
                          description: The key that signs it, ASCII-armoured. By default it is downloaded from the mirror.
                          type: string
                          maxLength: 32768
                          pattern: -----BEGIN PGP PUBLIC KEY BLOCK-----
                packages:
                  description: More packages to install with apt, dnf or zypper.
                  maxItems: 64
                  type: array
                  items:
                    type: string
                    pattern: ^[A-Za-z0-9][\w.+-]{0,127}$
                files:
                  description: Files to write before anything is installed.
                  maxItems: 32
                  type: array
                  items:
                    type: object
                    required:
                      - path
                    properties:
                      path:
                        type: string
                        maxLength: 1024
                        description: An absolute path. Missing directories are made.
                      content:
                        description: The text of the file.
                        type: string
                        maxLength: 65536
                      contentFrom:
                        description: The bytes of the file, from a Secret.
                        type: object
                        required:
                          - secretKeyRef
                        properties:
                          secretKeyRef:
                            type: object
                            required:
                              - name
                              - key
                            properties:
                              name:
                                type: string
                                maxLength: 253
                                description: A Secret in namespace kubejoin-secrets.
                                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                              key:
                                type: string
                                pattern: ^[\w.-]{1,253}$
                      mode:
                        description: By default, 0644, or 0600 with contentFrom.
                        type: string
                        pattern: ^0?[0-7]{3}$
                env:
                  description: Environment variables for the grant's commands.
                  maxItems: 32
                  type: array
                  items:
                    type: object
                    required:
                      - name
                    properties:
                      name:
                        type: string
                        pattern: ^[A-Za-z_]\w{0,127}$
                      value:
                        type: string
                        maxLength: 4096
                      valueFrom:
                        type: object
                        required:
                          - secretKeyRef
                        properties:
                          secretKeyRef:
                            type: object
                            required:
                              - name
                              - key
                            properties:
                              name:
                                type: string
                                maxLength: 253
                                description: A Secret in namespace kubejoin-secrets.
                                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                              key:
                                type: string
                                pattern: ^[\w.-]{1,253}$
                preJoin:
                  description: Shell commands to run once the host is prepared, before any token.
                  maxItems: 32
                  type: array
                  items:
                    type: string
                    minLength: 1
                    maxLength: 16384
                postJoin:
                  description: Shell commands to run once the Node has registered.
                  maxItems: 32
                  type: array
                  items:
                    type: string
                    minLength: 1
                    maxLength: 16384
                onFailure:
                  description: What a machine does when its join has failed for good.
                  type: object
                  properties:
                    command:
                      description: A shell command. KUBEJOIN_FAILURE holds the cause.
                      type: string
                      minLength: 1
                      maxLength: 16384
                    powerOff:
                      description: Power the machine off, after the command.
                      type: boolean
                ignorePreflightErrors:
                  description: kubeadm's checks whose errors are only warnings, or all.
                  maxItems: 32
                  type: array
                  items:
                    type: string
                    pattern: ^[A-Za-z][\w.:/-]{0,127}$
                kubeadm:
                  description: More of kubeadm's JoinConfiguration.
                  type: object
                  properties:
                    patches:
                      description: A directory of kubeadm's patches. The grant's files can fill it.
                      type: string
                      maxLength: 1024
                    skipPhases:
                      maxItems: 16
                      type: array
                      items:
                        type: string
                        maxLength: 64
                    imagePullPolicy:
                      description: For the control plane's images.
                      type: string
                      enum:
                        - Always
                        - IfNotPresent
                        - Never
                    parallelImagePulls:
                      description: Sets imagePullSerial to false. From Kubernetes 1.31.
                      type: boolean
                    bindPort:
                      description: The new API server's port. By default, the others'.
                      type: integer
                      minimum: 1
                      maximum: 65535
                    timeouts:
                      description: From Kubernetes 1.31. tlsBootstrap follows tokenTtl.
                      type: object
                      properties:
                        controlPlaneComponentHealthCheck:
                          type: string
                          pattern: ^(\d{1,6}[smhd]){1,4}$|^0$
                        kubeletHealthCheck:
                          type: string
                          pattern: ^(\d{1,6}[smhd]){1,4}$|^0$
                        kubernetesAPICall:
                          type: string
                          pattern: ^(\d{1,6}[smhd]){1,4}$|^0$
                        etcdAPICall:
                          type: string
                          pattern: ^(\d{1,6}[smhd]){1,4}$|^0$
                        discovery:
                          type: string
                          pattern: ^(\d{1,6}[smhd]){1,4}$|^0$
                softwareVersion:
                  description: The release of k3s, RKE2 or k0s to install. By default, the cluster's.
                  type: string
                  pattern: ^v1\.\d{1,3}\.\d{1,3}(-[a-z0-9.]{1,16})?\+[a-z0-9.]{1,16}$
                releaseMirror:
                  description: Stands in for https://github.com when downloading k3s, RKE2, k0s and CNI plugins.
                  type: string
                  maxLength: 1024
                  pattern: ^https?:\/\/[\w.~:/@%+=,!*[\]-]+$
                snap:
                  type: object
                  description: Where the MicroK8s snap comes from.
                  properties:
                    channel:
                      description: By default, the stable channel of the cluster's version.
                      type: string
                      pattern: ^1\.\d{1,3}(-strict)?\/(stable|candidate|beta|edge)$
                    storeProxy:
                      description: A Snap Store Proxy to install from.
                      type: object
                      required:
                        - url
                        - id
                      properties:
                        url:
                          type: string
                          maxLength: 1024
                          description: Its address, http or https.
                          pattern: ^https?:\/\/[\w.~:/@%+=,!*[\]-]+$
                        id:
                          type: string
                          description: Its store id.
                          pattern: ^[\w-]{1,64}$
                k0sController:
                  type: object
                  required:
                    - config
                  description: How a k0s controller is configured. It is for a grant whose role is control-plane.
                  properties:
                    config:
                      type: string
                      maxLength: 65536
                      description: An existing controller's k0s.yaml. Its own addresses are replaced with the machine's.
                    args:
                      description: The flags that the other controllers run with.
                      maxItems: 32
                      type: array
                      items:
                        type: string
                        pattern: ^--[a-z][-a-z0-9]*(=[\w.,:/=@+-]*)?$
                serverTokenFrom:
                  description: The server token of k3s or RKE2. It is for a grant whose role is control-plane.
                  type: object
                  required:
                    - secretKeyRef
                  properties:
                    secretKeyRef:
                      type: object
                      required:
                        - name
                        - key
                      properties:
                        name:
                          type: string
                          maxLength: 253
                          description: A Secret in namespace kubejoin-secrets.
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                        key:
                          type: string
                          pattern: ^[\w.-]{1,253}$
              x-kubernetes-validations:
                - rule: (has(self.role) && self.role == "control-plane") == (has(oldSelf.role) && oldSelf.role == "control-plane")
                  message: A grant's role cannot be changed. Make a new grant.
            status:
              type: object
              default:
                observedGeneration: -1
              properties:
                identity:
                  description: The id that its passes name, and the uid of the object that has that id. Without it, the id is the uid.
                  type: object
                  required:
                    - id
                    - uid
                  properties:
                    id:
                      type: string
                    uid:
                      type: string
                passes:
                  description: The passes that work, the current one first.
                  type: array
                  items:
                    type: object
                    required:
                      - id
                      - kid
                    properties:
                      id:
                        type: string
                      kid:
                        type: string
                        description: The key that signs it.
                      notAfter:
                        description: When the overlap after a rotation ends. The current pass has none.
                        type: string
                        format: date-time
                revoked:
                  type: object
                  required:
                    - at
                    - by
                  properties:
                    at:
                      type: string
                      format: date-time
                    by:
                      type: string
                    reason:
                      type: string
                rotated:
                  type: object
                  required:
                    - at
                    - by
                  properties:
                    at:
                      type: string
                      format: date-time
                    by:
                      type: string
                    reason:
                      type: string
                paused:
                  type: object
                  required:
                    - at
                    - by
                  properties:
                    at:
                      type: string
                      format: date-time
                    by:
                      type: string
                    reason:
                      type: string
                state:
                  description: As it was when kubejoin last read the grant.
                  type: string
                  enum:
                    - active
                    - paused
                    - spent
                    - expired
                    - revoked
                    - invalid
                    - copied
                observedGeneration:
                  description: The generation of the spec that state and conditions are about.
                  type: integer
                  minimum: -9007199254740991
                  maximum: 9007199254740991
                conditions:
                  description: "`Ready` says whether machines can join."
                  type: array
                  items:
                    type: object
                    required:
                      - type
                      - status
                      - reason
                      - message
                      - lastTransitionTime
                    properties:
                      type:
                        type: string
                      status:
                        type: string
                        enum:
                          - "True"
                          - "False"
                      reason:
                        type: string
                      message:
                        type: string
                      observedGeneration:
                        type: integer
                        minimum: -9007199254740991
                        maximum: 9007199254740991
                      lastTransitionTime:
                        type: string
                        format: date-time
                spent:
                  type: object
                  required:
                    - at
                    - join
                    - nodeName
                  properties:
                    at:
                      type: string
                      format: date-time
                    join:
                      type: string
                    nodeName:
                      type: string
                placesGeneration:
                  description: The generation of the spec whose maxNodes the places agree with. Below zero, it asks for a new count.
                  type: integer
                  minimum: -9007199254740991
                  maximum: 9007199254740991
                heldBack:
                  description: How many dead Nodes the last sweep kept because many stopped reporting together, and since when.
                  type: object
                  required:
                    - since
                    - nodes
                  properties:
                    since:
                      type: string
                      format: date-time
                    nodes:
                      type: integer
                      minimum: -9007199254740991
                      maximum: 9007199254740991
                forgotten:
                  description: How many records of machines that were given Secrets' values have been dropped, and when the last was.
                  type: object
                  required:
                    - machines
                    - at
                  properties:
                    machines:
                      type: integer
                      minimum: -9007199254740991
                      maximum: 9007199254740991
                    at:
                      type: string
                      format: date-time
                stalled:
                  description: Too many machines took a certificate and never registered.
                  type: boolean
      additionalPrinterColumns:
        - name: Expires
          jsonPath: .spec.expiresAt
          type: string
        - name: Max nodes
          jsonPath: .spec.maxNodes
          type: integer
        - name: Revoked
          jsonPath: .status.revoked.at
          type: string
        - name: State
          jsonPath: .status.state
          type: string
        - name: Ready
          jsonPath: .status.conditions[?(@.type=="Ready")].status
          type: string
        - name: Age
          jsonPath: .metadata.creationTimestamp
          type: date
      subresources:
        status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: nodejoins.kubejoin.internal
  labels:
    kubejoin.internal/installed: "true"
  annotations:
    helm.sh/resource-policy: keep
spec:
  group: kubejoin.internal
  scope: Namespaced
  names:
    kind: NodeJoin
    singular: nodejoin
    plural: nodejoins
    categories:
      - kubejoin
  versions:
    - name: v1alpha1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          required:
            - spec
            - status
          properties:
            spec:
              type: object
              required:
                - grant
                - grantUid
                - nodeName
                - passId
                - keyId
              properties:
                grant:
                  type: string
                grantUid:
                  type: string
                nodeName:
                  type: string
                nameGiven:
                  description: The name came from a proof or the inventory, and not from the machine.
                  type: boolean
                role:
                  description: Set if the grant gives its machines the cluster's keys.
                  type: string
                  enum:
                    - control-plane
                passId:
                  type: string
                keyId:
                  type: string
                  description: The key that signed the pass.
                source:
                  description: The address that the machine called from.
                  type: string
                userData:
                  description: The address and the CA in the machine's user-data. They are not verified.
                  type: object
                  properties:
                    url:
                      description: The service's address.
                      type: string
                    ca:
                      description: The start of the SHA-256 fingerprint of the service's CA, or `public`.
                      type: string
                serial:
                  description: The serial number that the machine gave. It is not verified.
                  type: string
                uuid:
                  description: The system UUID that the machine gave. It is not verified.
                  type: string
                macs:
                  description: The MAC addresses that the machine gave. They are not verified.
                  type: array
                  items:
                    type: string
                tpmKey:
                  description: The hash of the endorsement key that the machine proved it holds.
                  type: string
                addresses:
                  description: The node's addresses, as the machine gave them.
                  type: array
                  items:
                    type: string
                identity:
                  description: Whom the platform vouched for.
                  type: string
                replaces:
                  description: The join whose name it asks for, saying that its certificate has expired.
                  type: string
              x-kubernetes-map-type: atomic
            status:
              type: object
              required:
                - state
                - attempt
                - timeline
              properties:
                state:
                  type: string
                  enum:
                    - waiting
                    - issued
                    - approved
                    - joined
                    - failed
                    - expired
                    - revoked
                attempt:
                  type: integer
                  minimum: -9007199254740991
                  maximum: 9007199254740991
                  description: Rises each time that the join has to take its name and place afresh.
                grantGeneration:
                  description: The generation of the grant when the attempt began.
                  type: integer
                  minimum: -9007199254740991
                  maximum: 9007199254740991
                step:
                  description: What the machine last said it was doing.
                  type: string
                failure:
                  description: Why the join failed or is held up, with the last lines of output.
                  type: string
                check:
                  description: "The machine's own check of its Node: that the node software stays up, and that the Node is as the grant says. Absent or `none` if the machine makes no check."
                  type: string
                  enum:
                    - pending
                    - passed
                    - failed
                    - none
                warnings:
                  description: What the machine found wrong, but could join with.
                  type: array
                  items:
                    type: string
                passRefused:
                  description: The service made this record, for a machine whose pass it refused.
                  type: boolean
                token:
                  type: object
                  required:
                    - id
                    - distribution
                    - expiresAt
                  properties:
                    id:
                      type: string
                      description: The public part of the token.
                    distribution:
                      type: string
                      description: Decides where the token is stored.
                    controlPlane:
                      description: It is for a control-plane join, and is stored with the keys.
                      type: boolean
                    expiresAt:
                      type: string
                      format: date-time
                    deletedAt:
                      type: string
                      format: date-time
                pinned:
                  type: boolean
                code:
                  description: The short code that a machine prints while it waits for manual approval.
                  type: string
                admitted:
                  description: The manual approval.
                  type: object
                  required:
                    - at
                    - by
                  properties:
                    at:
                      type: string
                      format: date-time
                    by:
                      type: string
                    reason:
                      type: string
                secrets:
                  description: The references, as SECRET/KEY, whose values the machine was given.
                  type: array
                  items:
                    type: string
                earlierPasses:
                  description: The ids of other passes that the machine has used.
                  type: array
                  items:
                    type: string
                reserved:
                  description: It has no token yet, and holds a place because it is given the secrets.
                  type: boolean
                trustedAt:
                  description: From this time the machine may hold a certificate, which renews itself.
                  type: string
                  format: date-time
                csr:
                  description: The latest of `certificates` that is for the join's own name.
                  type: string
                certificateSerial:
                  type: string
                certificates:
                  description: Every certificate that the join has obtained.
                  type: array
                  items:
                    type: object
                    required:
                      - csr
                      - key
                      - at
                    properties:
                      csr:
                        type: string
                      key:
                        type: string
                        description: The SHA-256 of its public key. Empty if that is not known.
                      at:
                        type: string
                        format: date-time
                      tokenId:
                        type: string
                      serial:
                        type: string
                      sha256:
                        type: string
                        description: The SHA-256 of the whole certificate.
                      expiresAt:
                        type: string
                        format: date-time
                      nodeName:
                        description: Set if another approver gave it for another name than the join's.
                        type: string
                renewals:
                  description: The renewals of those certificates that a sweep has seen.
                  type: array
                  items:
                    type: object
                    required:
                      - sha256
                      - expiresAt
                    properties:
                      sha256:
                        type: string
                        description: The SHA-256 of the whole certificate.
                      expiresAt:
                        type: string
                        format: date-time
                      key:
                        description: The SHA-256 of its public key.
                        type: string
                tookName:
                  description: Its Node registered while its token worked, so the certificates of the name's earlier joins are refused.
                  type: boolean
                deniedCsrs:
                  description: How many of its token's CSRs were denied.
                  type: integer
                  minimum: -9007199254740991
                  maximum: 9007199254740991
                otherKey:
                  description: Its token has asked for a certificate for a second key.
                  type: boolean
                clash:
                  description: The Node that has the join's name is another machine's.
                  type: object
                  required:
                    - at
                    - nodeUid
                    - detail
                  properties:
                    at:
                      type: string
                      format: date-time
                    nodeUid:
                      type: string
                    detail:
                      type: string
                    doubtful:
                      description: The Node may be the join's own, and is adopted if the machine calls.
                      type: boolean
                nodeUid:
                  description: Set once the Node has registered.
                  type: string
                registeredAt:
                  description: When kubejoin first saw that Node.
                  type: string
                  format: date-time
                deadSince:
                  description: "For a Node that kubejoin removed as dead: when it stopped being ready."
                  type: string
                  format: date-time
                nodeLabels:
                  description: Labels for the service to apply to the Node.
                  type: object
                  additionalProperties:
                    type: string
                nodeTaints:
                  description: Taints for the service to apply, where the node software cannot register with them.
                  type: array
                  items:
                    type: object
                    required:
                      - key
                      - effect
                    properties:
                      key:
                        type: string
                      value:
                        type: string
                      effect:
                        type: string
                serving:
                  description: The kubelet's latest serving certificate.
                  type: object
                  required:
                    - csr
                    - hosts
                  properties:
                    csr:
                      type: string
                    hosts:
                      type: array
                      items:
                        type: string
                controlPlane:
                  description: For a control-plane join. It is `joining` from when its machine is given the cluster's keys.
                  type: string
                  enum:
                    - queued
                    - joining
                    - member
                    - left
                adopted:
                  description: Set if an admin gave a joined node to this grant.
                  type: object
                  required:
                    - at
                    - by
                  properties:
                    at:
                      type: string
                      format: date-time
                    by:
                      type: string
                    reason:
                      type: string
                    from:
                      description: The grant that the node had before, if any.
                      type: string
                    deadNodes:
                      description: The admin has let the grant's deadNodes apply to it.
                      type: boolean
                    updated:
                      description: An update has since brought it into line with this grant.
                      type: boolean
                setup:
                  description: What the machine applied, at its join or its last update.
                  type: object
                  required:
                    - fields
                    - version
                  properties:
                    fields:
                      type: object
                      description: A digest of each field of the grant that was set.
                      additionalProperties:
                        type: string
                        maxLength: 64
                    labels:
                      type: object
                      additionalProperties:
                        type: string
                    annotations:
                      type: object
                      additionalProperties:
                        type: string
                    taints:
                      type: array
                      items:
                        type: object
                        required:
                          - key
                          - effect
                        properties:
                          key:
                            type: string
                          value:
                            type: string
                          effect:
                            type: string
                    version:
                      type: string
                      description: The Kubernetes version.
                    key:
                      description: The SHA-256 of a key that the machine keeps, and shows for each update.
                      type: string
                secretVersions:
                  description: Of the Secrets whose values the machine has.
                  type: object
                  additionalProperties:
                    type: string
                update:
                  description: An update that has not reported yet, or that failed.
                  type: object
                  required:
                    - id
                    - at
                    - setup
                    - secretVersions
                    - marksBefore
                  properties:
                    id:
                      type: string
                    at:
                      type: string
                      format: date-time
                    setup:
                      type: object
                      required:
                        - fields
                        - version
                      properties:
                        fields:
                          type: object
                          description: A digest of each field of the grant that was set.
                          additionalProperties:
                            type: string
                            maxLength: 64
                        labels:
                          type: object
                          additionalProperties:
                            type: string
                        annotations:
                          type: object
                          additionalProperties:
                            type: string
                        taints:
                          type: array
                          items:
                            type: object
                            required:
                              - key
                              - effect
                            properties:
                              key:
                                type: string
                              value:
                                type: string
                              effect:
                                type: string
                        version:
                          type: string
                          description: The Kubernetes version.
                        key:
                          description: The SHA-256 of a key that the machine keeps, and shows for each update.
                          type: string
                    secretVersions:
                      type: object
                      additionalProperties:
                        type: string
                    marksBefore:
                      type: object
                      properties:
                        labels:
                          type: object
                          additionalProperties:
                            type: string
                        annotations:
                          type: object
                          additionalProperties:
                            type: string
                        taints:
                          type: array
                          items:
                            type: object
                            required:
                              - key
                              - effect
                            properties:
                              key:
                                type: string
                              value:
                                type: string
                              effect:
                                type: string
                    failure:
                      type: string
                revoked:
                  type: object
                  required:
                    - at
                    - by
                  properties:
                    at:
                      type: string
                      format: date-time
                    by:
                      type: string
                    reason:
                      type: string
                released:
                  description: When a trusted machine gave up its name and place.
                  type: object
                  required:
                    - at
                    - by
                  properties:
                    at:
                      type: string
                      format: date-time
                    by:
                      type: string
                    reason:
                      type: string
                timeline:
                  type: array
                  items:
                    type: object
                    required:
                      - at
                      - event
                    properties:
                      at:
                        type: string
                        format: date-time
                      event:
                        type: string
              x-kubernetes-map-type: atomic
      additionalPrinterColumns:
        - name: Node
          jsonPath: .spec.nodeName
          type: string
        - name: Grant
          jsonPath: .spec.grant
          type: string
        - name: State
          jsonPath: .status.state
          type: string
        - name: Step
          jsonPath: .status.step
          type: string
        - name: Source
          jsonPath: .spec.source
          type: string
        - name: Age
          jsonPath: .metadata.creationTimestamp
          type: date
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: joinmachines.kubejoin.internal
  labels:
    kubejoin.internal/installed: "true"
  annotations:
    helm.sh/resource-policy: keep
spec:
  group: kubejoin.internal
  scope: Namespaced
  names:
    kind: JoinMachine
    singular: joinmachine
    plural: joinmachines
    categories:
      - kubejoin
  versions:
    - name: v1alpha1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          required:
            - spec
          properties:
            spec:
              type: object
              required:
                - grant
                - nodeName
              description: A machine that may join under a grant, and what its Node gets.
              properties:
                grant:
                  type: string
                  maxLength: 63
                  description: The grant whose inventory this belongs to.
                  pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                nodeName:
                  type: string
                  maxLength: 63
                  description: The name that the machine joins under.
                  pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                serial:
                  description: The system's serial number.
                  type: string
                  maxLength: 64
                  pattern: ^[!-~]([ -~]*[!-~])?$
                uuid:
                  description: The system's UUID.
                  type: string
                  pattern: ^[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}$
                macs:
                  description: MAC addresses. Any one of them matches.
                  maxItems: 32
                  type: array
                  items:
                    type: string
                    pattern: ^([0-9a-fA-F]{2}[:.-]?){5}[0-9a-fA-F]{2}$
                tpmKey:
                  description: The hash of its TPM's RSA endorsement key. An entry that has one is matched by nothing else.
                  type: string
                  pattern: ^sha256:[0-9a-f]{64}$
                labels:
                  description: Laid over the grant's.
                  type: object
                  additionalProperties:
                    type: string
                    maxLength: 63
                taints:
                  description: Laid over the grant's.
                  maxItems: 32
                  type: array
                  items:
                    type: object
                    required:
                      - key
                      - effect
                    properties:
                      key:
                        type: string
                        maxLength: 317
                      value:
                        type: string
                        maxLength: 63
                      effect:
                        type: string
                        enum:
                          - NoSchedule
                          - PreferNoSchedule
                          - NoExecute
                address:
                  description: The Node's address. The machine must have it already.
                  type: string
                  maxLength: 45
                accepted:
                  description: The approval by which an admin accepted its TPM key.
                  type: object
                  required:
                    - at
                    - by
                  properties:
                    at:
                      type: string
                      format: date-time
                    by:
                      type: string
                    reason:
                      type: string
      additionalPrinterColumns:
        - name: Node
          jsonPath: .spec.nodeName
          type: string
        - name: Grant
          jsonPath: .spec.grant
          type: string
        - name: Serial
          jsonPath: .spec.serial
          type: string
        - name: Address
          jsonPath: .spec.address
          type: string
        - name: Age
          jsonPath: .metadata.creationTimestamp
          type: date
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: jointokens.kubejoin.internal
  labels:
    kubejoin.internal/installed: "true"
  annotations:
    helm.sh/resource-policy: keep
spec:
  group: kubejoin.internal
  scope: Namespaced
  names:
    kind: JoinToken
    singular: jointoken
    plural: jointokens
    categories:
      - kubejoin
  versions:
    - name: v1alpha1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          required:
            - spec
            - status
          properties:
            spec:
              type: object
              required:
                - created
              properties:
                created:
                  type: object
                  required:
                    - at
                    - by
                  properties:
                    at:
                      type: string
                      format: date-time
                    by:
                      type: string
                    reason:
                      type: string
                description:
                  type: string
              x-kubernetes-map-type: atomic
            status:
              type: object
              required:
                - token
              properties:
                token:
                  type: object
                  required:
                    - id
                    - distribution
                    - expiresAt
                  properties:
                    id:
                      type: string
                      description: The public part of the token.
                    distribution:
                      type: string
                      description: Decides where the token is stored.
                    controlPlane:
                      description: It is for a control-plane join, and is stored with the keys.
                      type: boolean
                    expiresAt:
                      type: string
                      format: date-time
                    deletedAt:
                      type: string
                      format: date-time
                revoked:
                  type: object
                  required:
                    - at
                    - by
                  properties:
                    at:
                      type: string
                      format: date-time
                    by:
                      type: string
                    reason:
                      type: string
              x-kubernetes-map-type: atomic
      additionalPrinterColumns:
        - name: By
          jsonPath: .spec.created.by
          type: string
        - name: Expires
          jsonPath: .status.token.expiresAt
          type: string
        - name: Deleted
          jsonPath: .status.token.deletedAt
          type: string
        - name: Age
          jsonPath: .metadata.creationTimestamp
          type: date
