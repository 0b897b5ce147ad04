# Beneath the user's parameters. LeKiwi's arm stands on no table, and reaches down to the floor.
/**:
  ros__parameters:
    contact:
      table_height: -2.0
