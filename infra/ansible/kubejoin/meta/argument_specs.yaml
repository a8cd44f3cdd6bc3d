argument_specs:
  main:
    short_description: Check, join and update machines with kubejoin
    description:
      - The control node needs the kubejoin command, and an admin's kubeconfig. All hosts of a play are for that cluster.
      - Keep the linear strategy, which is the default. With the free one, each host would start an update of its own.
    options:
      kubejoin_grant:
        description: The grant that the machine joins under.
        type: str
        required: true
      kubejoin_ignore_faults:
        description: Go on although the check has found faults, as when the grant's preJoin commands mend them.
        type: bool
        default: false
      kubejoin_update:
        description: Bring a machine that has already joined into line with its grant.
        type: bool
        default: true
      kubejoin_update_flags:
        description: Flags for the one `kubejoin node update` that the play's hosts share, such as --upgrade.
        type: list
        elements: str
        default: []
