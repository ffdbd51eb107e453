nlc_unit_test(policy_test LIBRARIES nlc_policy)
