# Groups /diagnostics into /diagnostics_agg, which rqt_robot_monitor shows. It covers every
# governor and controller manager, in any namespace.
#   ros2 run diagnostic_aggregator aggregator_node --ros-args --params-file diagnostic_aggregator.yaml
/**:
  ros__parameters:
    path: SO-101
    governor:
      type: diagnostic_aggregator/GenericAnalyzer
      path: Governor
      contains: [": governor"]
      timeout: 3.0  # s; it reports once a second, so a governor that has died shows as stale
    control:
      type: diagnostic_aggregator/GenericAnalyzer
      path: Control
      contains: [controller_manager]
      timeout: 5.0
